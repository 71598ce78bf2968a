//! The functions that a source marks with `CUDALINK_KERNEL` or `CUDALINK_FUNC`.
//!
//! This is no C++ parser. The compiler checks each signature read here, so a misreading is a
//! compile error and never a wrong call.

use super::brackets::{find_outside, split_at_commas, split_enclosed, without_attributes};
use super::tokens::{Token, is_word, tokens};
use super::types::is_type_keyword;

const KERNEL_MARK: &str = "CUDALINK_KERNEL";
const FUNCTION_MARK: &str = "CUDALINK_FUNC";

/// Words before a function's name that are no part of its return type.
const SPECIFIERS: [&str; 9] = [
    "extern",
    "inline",
    "static",
    "constexpr",
    "__host__",
    "__device__",
    "__forceinline__",
    "__noinline__",
    "CUDALINK_DEVICE",
];

const MAX_NESTING: usize = 256;

const UNREADABLE: &str = "cannot read this signature";

#[derive(Debug)]
pub struct Function<'a> {
    pub is_kernel: bool,
    /// The namespaces that it is in, outermost first.
    pub scope: Vec<&'a str>,
    pub name: &'a str,
    pub line: usize,
    pub template_parameters: Vec<&'a str>,
    /// The words of its return type. A kernel has none.
    pub returns: Vec<&'a str>,
    pub parameters: Vec<Parameter<'a>>,
}

#[derive(Debug)]
pub struct Parameter<'a> {
    pub name: Option<&'a str>,
    /// The words of its type.
    pub words: Vec<&'a str>,
    pub line: usize,
}

#[derive(Debug)]
pub struct Fault {
    pub line: usize,
    pub problem: &'static str,
}

impl Function<'_> {
    pub fn is_template(&self) -> bool {
        !self.template_parameters.is_empty()
    }

    pub fn qualified_name(&self) -> String {
        [self.scope.as_slice(), &[self.name]].concat().join("::")
    }
}

/// `is_cuda` tells whether `__CUDACC__` is defined.
pub fn functions(source: &str, is_cuda: bool) -> Result<Vec<Function<'_>>, Fault> {
    let tokens = tokens(source, is_cuda);
    let mut functions = Vec::new();
    // For each open brace, the namespaces that it opens. A class or a function's body has `None`.
    let mut braces: Vec<Option<Vec<&str>>> = Vec::new();
    let mut statement_start = 0;

    for (index, token) in tokens.iter().enumerate() {
        let before = &tokens[statement_start..index];
        let fault = |problem| Fault { line: token.line, problem };

        match token.text {
            "{" if braces.len() == MAX_NESTING => {
                return Err(fault("braces are nested too deeply"));
            }
            "{" => braces.push(namespaces_opened_by(&texts(&without_attributes(before)))),
            "}" => {
                braces.pop();
            }
            KERNEL_MARK | FUNCTION_MARK => {
                let Some(scope) = braces.iter().cloned().collect::<Option<Vec<_>>>() else {
                    return Err(fault(
                        "a marked function must not be inside a class or a function",
                    ));
                };
                let after = &tokens[index + 1..];
                functions.extend(function(before, token, after, scope.concat()).map_err(fault)?);
            }
            _ => {}
        }

        if matches!(token.text, "{" | "}" | ";") {
            statement_start = index + 1;
        }
    }
    Ok(functions)
}

fn texts<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

fn namespaces_opened_by<'a>(before_brace: &[&'a str]) -> Option<Vec<&'a str>> {
    // This is `extern "C" {`, because strings are not tokens.
    if before_brace.last() == Some(&"extern") {
        return Some(Vec::new());
    }

    let keyword = before_brace.iter().position(|word| *word == "namespace")?;
    let is_name = |word: &&str| !matches!(*word, ":" | "inline");
    Some(before_brace[keyword + 1..].iter().copied().filter(is_name).collect())
}

/// Reads the function around a mark. A declaration without a body gives `None`, and so does a
/// specialisation, because its primary template stands for it.
fn function<'a>(
    before: &[Token<'a>],
    mark: &Token<'a>,
    after: &[Token<'a>],
    mut scope: Vec<&'a str>,
) -> Result<Option<Function<'a>>, &'static str> {
    let end = find_outside(after, &["{", ";", KERNEL_MARK, FUNCTION_MARK]).ok_or(UNREADABLE)?;
    let before = without_attributes(before);
    let is_specialisation = texts(&before).windows(3).any(|words| words == ["template", "<", ">"]);
    if after[end].text == ";" || is_specialisation {
        return Ok(None);
    }

    let tokens = without_attributes(&after[..end]);
    let head = Head::split(&tokens).ok_or(UNREADABLE)?;
    let is_kernel = mark.text == KERNEL_MARK;
    if is_kernel && !head.returns.is_empty() {
        return Err("CUDALINK_KERNEL stands for the return type, so the name must follow it");
    }
    if !is_kernel && head.returns.is_empty() {
        return Err("CUDALINK_FUNC must be followed by the return type");
    }

    let template_parameters = template_parameters(&before)
        .ok_or("each template parameter must be a type or a number, and needs a name")?;
    let parameters = parameters(head.parameters, &template_parameters).ok_or(UNREADABLE)?;
    let Head { name, returns, namespaces, .. } = head;
    scope.extend(namespaces);
    let line = mark.line;
    Ok(Some(Function { is_kernel, scope, name, line, template_parameters, returns, parameters }))
}

/// What stands between a mark and the function's body.
struct Head<'a, 't> {
    returns: Vec<&'a str>,
    /// Those that are written before the name, as in `blas::axpy`.
    namespaces: Vec<&'a str>,
    name: &'a str,
    /// The tokens between the parentheses.
    parameters: &'t [Token<'a>],
}

impl<'a, 't> Head<'a, 't> {
    fn split(tokens: &'t [Token<'a>]) -> Option<Self> {
        let (start, rest) = tokens.split_at(find_outside(tokens, &["("])?);
        let (parameters, trailing) = split_enclosed(rest)?;

        let mut returns = texts(start);
        let name = returns.pop().filter(|name| name.starts_with(is_word))?;
        let mut namespaces = Vec::new();
        while let [.., namespace, ":", ":"] = returns[..] {
            namespaces.insert(0, namespace);
            returns.truncate(returns.len() - 3);
        }

        returns.retain(|word| !SPECIFIERS.contains(word));
        match texts(trailing).as_slice() {
            [] => {}
            ["-", ">", trailing_type @ ..] if returns == ["auto"] => {
                returns = trailing_type.to_vec()
            }
            _ => return None,
        }
        Some(Self { returns, namespaces, name, parameters })
    }
}

/// The items of a list of parameters, each without its default.
fn declarations<'a, 't>(list: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut declarations = Vec::new();
    let mut has_default = false;

    for item in split_at_commas(list) {
        if let Some(equals) = find_outside(item, &["="]) {
            declarations.push(&item[..equals]);
            has_default = true;
        } else if !has_default {
            declarations.push(item);
        }
        // Every parameter after a default has one too. So an item that has none is the rest of the
        // default before it, which had a comma as in `pick<1, 2>()`.
    }
    declarations
}

/// The names in `template <typename T, int N>`, or `None` if a parameter is not that simple.
fn template_parameters<'a>(before: &[Token<'a>]) -> Option<Vec<&'a str>> {
    let Some(keyword) = before.iter().position(|token| token.text == "template") else {
        return Some(Vec::new());
    };
    let list = before.get(keyword + 2..before.iter().rposition(|token| token.text == ">")?)?;

    let mut names = Vec::new();
    for declaration in declarations(list) {
        let words = texts(declaration);
        let is_simple = words.iter().all(|word| word.starts_with(is_word) || *word == ":");
        match words[..] {
            [_kind, .., name] if is_simple => names.push(name),
            _ => return None,
        }
    }
    Some(names)
}

fn parameters<'a>(list: &[Token<'a>], template_parameters: &[&str]) -> Option<Vec<Parameter<'a>>> {
    if matches!(texts(list)[..], [] | ["void"]) {
        return Some(Vec::new());
    }
    let is_name = |word: &str| {
        word.starts_with(is_word) && !is_type_keyword(word) && !template_parameters.contains(&word)
    };

    let mut parameters = Vec::new();
    for tokens in declarations(list) {
        let (start, bounds) = tokens.split_at(find_outside(tokens, &["["]).unwrap_or(tokens.len()));
        let mut words = texts(start);
        let name = if words.len() > 1 { words.pop_if(|word| is_name(word)) } else { None };

        // An array is passed as a pointer. Further bounds stay, and make a type that is refused.
        if let Some((_length, further_bounds)) = split_enclosed(bounds) {
            words.push("*");
            words.extend(texts(further_bounds));
        }
        parameters.push(Parameter { name, words, line: tokens.first()?.line });
    }
    Some(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_definitions_count() {
        let source = r#"
            // CUDALINK_KERNEL in_comment() {}
            #define TEXT CUDALINK_KERNEL \
                in_macro() {}
            const char *s = "CUDALINK_KERNEL in_string() {", *r = R"x(")CUDALINK_KERNEL raw() {)x", c = '{';
            #if 0
            CUDALINK_KERNEL disabled() {}
            #endif
            CUDALINK_KERNEL declared(int n);
            namespace a::b { extern "C" {
            template <typename T, int N>
            CUDALINK_KERNEL __launch_bounds__(1'024) scale(unsigned /* count, */ n,
                const T *__restrict__, // no name
                long long) { if (n) {} }
            } }
            CUDALINK_FUNC static const char *name(void) { return ""; }"#;
        let found = functions(source, true).unwrap();
        let [scale, name] = &found[..] else { panic!("{found:?}") };
        assert_eq!(
            (&scale.scope[..], scale.name, scale.line, &scale.template_parameters[..]),
            (&["a", "b"][..], "scale", 12, &["T", "N"][..])
        );
        let parameters: Vec<_> =
            scale.parameters.iter().map(|p| (p.name, p.words.join(" "), p.line)).collect();
        assert_eq!(
            parameters,
            [
                (Some("n"), "unsigned".into(), 12),
                (None, "const T * __restrict__".into(), 13),
                (None, "long long".into(), 14)
            ]
        );
        assert_eq!(
            (name.returns.join(" "), name.parameters.len(), name.scope.len()),
            ("const char *".into(), 0, 0)
        );
    }

    #[test]
    fn conditions_and_comments_in_directives() {
        let source = r#"
            #define A "/*" /* a brace {
                CUDALINK_KERNEL commented() {} */
            #ifdef FAST
            void helper(int) {
            #else
            void helper(long) {
            #endif
            }
            #ifdef __CUDACC__
            CUDALINK_KERNEL gpu() {}
            #else
            CUDALINK_KERNEL cpu() {}
            #endif
            # if !defined(__CUDACC__) // so
            #if 1
            CUDALINK_KERNEL nested() {}
            #else
            CUDALINK_KERNEL never() {}
            #endif
            #elif OTHER
            template <> CUDALINK_KERNEL special<int>(int) {}
            CUDALINK_FUNC __host__ __device__ float maybe() {}
            #endif"#;
        let names = |is_cuda| {
            functions(source, is_cuda).unwrap().iter().map(|found| found.name).collect::<Vec<_>>()
        };
        assert_eq!(names(true), ["gpu", "maybe"]);
        assert_eq!(names(false), ["cpu", "nested"]);
    }

    #[test]
    fn what_is_no_part_of_the_type_is_left_out() {
        let read = |source: &str| {
            let function = &functions(source, true).unwrap()[0];
            let types = function.parameters.iter().map(|it| it.words.join(" "));
            let (name, types) = (function.qualified_name(), Vec::from_iter(types).join(", "));
            format!("{} {name}({types})", function.returns.join(" "))
        };

        for head in [
            "int a::f(float x[], int n = 1)",
            "int a::f(float x[N + 1] = {}, int n = pick<1, 2>(3, 4))",
            "[[nodiscard]] int a::f([[maybe_unused]] float *x, int = ',') noexcept(true)",
            "__attribute__((noinline)) extern int a::f(float [], int n __attribute__((unused)))",
            "auto a::f(float *x, int n) noexcept -> int",
        ] {
            assert_eq!(read(&format!("CUDALINK_FUNC {head} {{}}")), "int a::f(float *, int)");
        }
        assert_eq!(read("CUDALINK_KERNEL f(int x[2][3]) {}"), " f(int * [ 3 ])");
    }

    #[test]
    fn faults_have_their_line() {
        for source in [
            "\nCUDALINK_KERNEL void f() {}",
            "\nCUDALINK_FUNC f() {}",
            "struct S {\nCUDALINK_FUNC int f() {} };",
            "\nCUDALINK_KERNEL f(int",
        ] {
            assert_eq!(functions(source, true).unwrap_err().line, 2, "{source}");
        }
    }
}
