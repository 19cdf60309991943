//! The names that the source gives to symbols, and finding a function by one.

use cpp_demangle::DemangleOptions;
use inkwell::module::Module;

use crate::error::Error;

/// The symbol of the function that `module` defines under `name`.
///
/// That is a symbol, or a demangled C++ or Rust name. Of the latter, the parameters, template arguments and
/// outer namespaces can be left out as long as only one function is meant.
pub fn find_function(module: &Module<'_>, name: &str) -> Result<String, Error> {
    let definitions = module.get_functions().filter(|function| function.count_basic_blocks() > 0);
    let symbols: Vec<_> = definitions.map(|function| function.get_name().to_string_lossy().into_owned()).collect();
    if symbols.iter().any(|symbol| symbol == name) {
        return Ok(name.to_owned());
    }
    let known: Vec<_> = symbols.iter().map(|symbol| (symbol, spellings(symbol))).collect();
    let wanted = name.replace(' ', "");
    let matching = |fits: &dyn Fn(&str) -> bool| -> Vec<_> {
        known.iter().filter(|(_, spellings)| spellings.iter().any(|one| fits(&one.replace(' ', "")))).collect()
    };
    let whole = Some(matching(&|spelling| spelling == wanted)).filter(|found| !found.is_empty());
    match &whole.unwrap_or_else(|| matching(&|spelling| spelling.ends_with(&format!("::{wanted}"))))[..] {
        [(symbol, _)] => Ok(symbol.to_string()),
        [] => {
            let short = known.iter().map(|(symbol, spellings)| spellings.last().unwrap_or(symbol).as_str());
            Err(Error::unknown("function definition", name, short))
        }
        several => {
            let candidates = several.iter().map(|(symbol, spellings)| format!("{} ({symbol})", spellings[0])).collect();
            Err(Error::AmbiguousName { name: name.to_owned(), candidates })
        }
    }
}

/// A symbol without its mangling, parameters and template arguments.
pub fn plain_name(symbol: &str) -> String {
    // flang writes the names of the source in lower case, each after a capital that says what it is.
    let fortran = symbol.strip_prefix("_Q").filter(|rest| !rest.starts_with('Q'));
    let fortran = fortran.and_then(|rest| rest.rsplit(char::is_uppercase).next()).filter(|name| !name.is_empty());
    spellings(symbol).pop().unwrap_or_else(|| fortran.unwrap_or(symbol).to_owned())
}

/// The demangled forms of a symbol, from the fullest to the shortest.
fn spellings(symbol: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    // The demangler would also read a plain `f` as the type `float`.
    if let (true, Ok(cpp)) = (symbol.starts_with("_Z"), cpp_demangle::Symbol::new(symbol)) {
        let bare = DemangleOptions::new().no_return_type();
        spellings.extend([bare, bare.no_params()].iter().filter_map(|options| cpp.demangle_with_options(options).ok()));
    }
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        spellings = vec![format!("{rust}"), format!("{rust:#}")];
    }
    spellings.extend(spellings.last().map(|name| without_arguments(name)));
    spellings
}

/// `a<b>::c<d>` and `a::c::<d>` become `a::c`. A leading `<T as Trait>` stays.
fn without_arguments(name: &str) -> String {
    let (mut depth, mut kept) = (0, String::new());
    for letter in name.chars() {
        match letter {
            '<' if depth > 0 || !(kept.is_empty() || kept.contains("operator")) => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(letter),
            _ => {}
        }
    }
    kept.replace("::::", "::").trim_end_matches("::").to_owned()
}
