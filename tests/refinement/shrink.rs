//! Makes a failing function smaller by editing its text. The test of failure rejects invalid edits.

use super::syntax::FLAGS;

/// A function from which no single edit leaves one that still `fails`.
pub fn shrink(function: &str, fails: impl Fn(&str) -> bool) -> String {
    // LLVM's `; preds = ...` would make a label look like an instruction.
    let lines = function.lines().filter_map(|line| line.split(';').next()).map(str::trim_end);
    let mut best: String = lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect();
    loop {
        let before = best.clone();
        for line in (0..best.lines().count()).rev() {
            if let Some(smaller) = edits(&best, line).into_iter().find(|edited| fails(edited)) {
                best = smaller;
            }
        }
        if best == before {
            return best;
        }
    }
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '%'
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_name_part(c)).filter(|word| word.starts_with('%'))
}

fn rename(text: &str, old: &str, new: &str) -> String {
    let pieces = text.split_inclusive(|c| !is_name_part(c));
    pieces.map(|piece| if names(piece).eq([old]) { piece.replace(old, new) } else { piece.to_owned() }).collect()
}

/// Simpler functions that differ at the line `at`.
fn edits(function: &str, at: usize) -> Vec<String> {
    let lines: Vec<_> = function.split_inclusive('\n').collect();
    let Some(&line) = lines.get(at) else { return Vec::new() };
    let splice = |count: usize, new: &str| [&lines[..at], &[new], &lines[at + count..]].concat().concat();
    let mut edits = Vec::new();
    if let Some((result, operation)) = line.trim().split_once(" = ") {
        let stand_ins = names(operation).chain(names(lines[0])).chain(["zeroinitializer"]);
        edits.extend(stand_ins.map(|value| rename(&splice(1, ""), result, value)));
    } else if line.starts_with("  call") || line.starts_with("  store") {
        edits.push(splice(1, ""));
    } else if line.starts_with("  br i1") {
        edits.extend(line.split(", ").skip(1).map(|target| splice(1, &format!("  br {}\n", target.trim()))));
    } else if let Some(target) = line.trim().strip_prefix("br label %") {
        if lines[at + 1].trim().strip_suffix(':') == Some(target) {
            let block = lines[..at].iter().rev().find_map(|line| line.trim().strip_suffix(':')).unwrap();
            edits.push(rename(&splice(2, ""), &format!("%{target}"), &format!("%{block}")));
        }
    } else if line.ends_with(":\n") && at > 1 {
        edits.push(splice(1 + lines[at + 1..].iter().take_while(|line| line.starts_with(' ')).count(), ""));
    } else if line.starts_with("  ret") && !line.contains("void") {
        let header = format!("define void {}", &lines[0][lines[0].find('@').unwrap()..]);
        edits.push(splice(1, "  ret void\n").replacen(lines[0], &header, 1));
    } else if at == 0 {
        // Each parameter ends with its name.
        let (mut start, close) = (line.find('(').unwrap() + 1, line.rfind(')').unwrap());
        for name in names(line) {
            let end = start + line[start..].find(name).unwrap() + name.len();
            let (before, after) = (&line[..start], line[end..close].trim_start_matches(", "));
            let before = if after.is_empty() { before.trim_end_matches(", ") } else { before };
            edits.push(splice(1, &format!("{before}{after}{}", &line[close..])));
            start = end + 2;
        }
    }
    let flags = FLAGS.iter().map(|flag| format!(" {flag} ")).filter(|flag| line.contains(flag));
    edits.extend(flags.map(|flag| splice(1, &line.replacen(&flag, " ", 1))));
    edits
}
