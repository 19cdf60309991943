//! The shapes that the generator builds: both sides of the shipped scalar rules, and single operations.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use fastrand::Rng;
use symbolic_expressions::{Sexp, parser::parse_str};

use crate::support::repository;

/// Every operation, and forms whose bits or range an analysis knows. Only their left sides matter.
const OPERATIONS: &str = "
    (refine binary (?op ?x ?y) ?x :for ?op (add sub mul and or xor shl lshr ashr add sub and or))
    (refine by-constant (?op ?x #c) ?x :for ?op (add sub mul and or xor shl lshr ashr udiv sdiv urem srem))
    (refine intrinsic (?op ?x ?y) ?x :for ?op (umin umax smin smax uadd.sat usub.sat sadd.sat ssub.sat ucmp scmp))
    (refine unary (?op ?x) ?x :for ?op (abs ctpop ctlz cttz bswap bitreverse zext sext trunc fptoui fptosi bitcast ptrtoint))
    (refine ternary (?op ?x ?y ?z) ?x :for ?op (select select fshl fshr))
    (refine checked (extractvalue (?op ?x ?y) ?member) ?x :for ?member (0 1) :for ?y (?z #c)
      :for ?op (uadd.with.overflow sadd.with.overflow usub.with.overflow ssub.with.overflow umul.with.overflow smul.with.overflow))
    (refine frozen (freeze ?x) ?x)
    (refine compare (icmp ?p ?x ?y) ?x :for ?p (eq ne ult ule ugt uge slt sle sgt sge) :for ?y (?z #c))
    (refine bounded (?op (?bound ?x #a) #b) ?x
      :for ?op (add sub mul and or shl lshr ashr udiv sdiv urem srem umin smax) :for ?bound (and or lshr urem umin smax))
    (refine float (?op ?x ?y) ?x :for ?op (fadd fsub fmul fdiv frem copysign minnum maximum))
    (refine float-unary (?op ?x) ?x :for ?op (fneg fabs sqrt floor round fpext fptrunc sitofp uitofp bitcast))
    (refine float-compare (fcmp ?p ?x ?y) ?x :for ?p (oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno))";

pub struct Pattern {
    sides: [Sexp; 2],
    /// The variables of each `:for` clause, and its items.
    clauses: Vec<(Sexp, Vec<Sexp>)>,
}

pub struct Patterns {
    pub rules: Vec<Pattern>,
    pub operations: Vec<Pattern>,
    /// The rules for lanes, phis and loads once more.
    pub moves: Vec<Pattern>,
}

impl Patterns {
    /// Reads the files, since the text of a loaded rule lacks the lists that it names.
    pub fn load() -> Self {
        let mut paths: Vec<_> =
            fs::read_dir(repository("rules/scalar")).unwrap().map(|it| it.unwrap().path()).collect();
        paths.sort();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "rules"));
        let read = |path: &PathBuf| parse(&fs::read_to_string(path).unwrap());
        let moves = ["lanes", "phi", "phi", "load", "load", "load", "load", "load", "load", "load"];
        let moves = moves.iter().flat_map(|name| read(&repository(format!("rules/scalar/{name}.rules")))).collect();
        Self { rules: paths.iter().flat_map(read).collect(), operations: parse(OPERATIONS), moves }
    }
}

impl Pattern {
    /// The left and right side of a random case.
    pub fn pick(&self, rng: &mut Rng) -> [Sexp; 2] {
        let mut filled = HashMap::new();
        for (variables, items) in &self.clauses {
            let item = fill(&items[rng.usize(..items.len())], &filled);
            match variables {
                Sexp::List(variables) => filled.extend(variables.iter().map(head).zip(parts(&item).iter().cloned())),
                variable => _ = filled.insert(head(variable), item),
            }
        }
        self.sides.each_ref().map(|side| fill(side, &filled))
    }
}

/// The atom, or the operator.
pub fn head(expr: &Sexp) -> &str {
    if let Sexp::String(atom) = expr { atom } else { head(&parts(expr)[0]) }
}

/// Empty for an atom.
pub fn parts(expr: &Sexp) -> &[Sexp] {
    if let Sexp::List(parts) = expr { parts } else { &[] }
}

fn fill(expr: &Sexp, filled: &HashMap<&str, Sexp>) -> Sexp {
    match expr {
        Sexp::List(parts) => Sexp::List(parts.iter().map(|part| fill(part, filled)).collect()),
        atom => filled.get(head(atom)).unwrap_or(atom).clone(),
    }
}

fn parse(text: &str) -> Vec<Pattern> {
    let bare: Vec<_> = text.lines().filter_map(|line| line.split(';').next()).collect();
    let file = parse_str(&format!("({})", bare.join(" "))).unwrap();
    let (lists, rules): (Vec<_>, Vec<_>) = parts(&file).iter().map(parts).partition(|form| head(&form[0]) == "list");
    let items = |items: &Sexp| match items {
        Sexp::List(items) => items.clone(),
        name => lists.iter().find(|list| list[1] == *name).unwrap()[2..].to_vec(),
    };
    let pattern = |form: &[Sexp]| {
        let clauses = form.windows(3).filter(|clause| head(&clause[0]) == ":for");
        let clauses = clauses.map(|clause| (clause[1].clone(), items(&clause[2]))).collect();
        Pattern { sides: [form[2].clone(), form[3].clone()], clauses }
    };
    rules.into_iter().map(pattern).collect()
}
