//! The functions that a source marks with `CUDALINK_KERNEL` or `CUDALINK_FUNC`.
//!
//! This is no C++ parser. The compiler checks each signature read here, so a misreading is a
//! compile error and never a wrong call.

use super::tokens::{Token, is_word, tokens};
use super::types::is_type_keyword;

const KERNEL_MARK: &str = "CUDALINK_KERNEL";
const FUNCTION_MARK: &str = "CUDALINK_FUNC";

/// Words before a function's name that are no part of its return type.
const SPECIFIERS: [&str; 7] = [
    "inline",
    "static",
    "constexpr",
    "__host__",
    "__device__",
    "__forceinline__",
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
            "{" => braces.push(namespaces_opened_by(&texts(before))),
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
                functions
                    .extend(function(&texts(before), token, after, scope.concat()).map_err(fault)?);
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
    Some(before_brace[keyword + 1..].iter().copied().filter(|word| *word != ":").collect())
}

/// Reads the function around a mark. A declaration without a body gives `None`, and so does a
/// specialisation, because its primary template stands for it.
fn function<'a>(
    before: &[&'a str],
    mark: &Token<'a>,
    after: &[Token<'a>],
    scope: Vec<&'a str>,
) -> Result<Option<Function<'a>>, &'static str> {
    let ends_head =
        |token: &Token<'_>| matches!(token.text, "{" | ";" | KERNEL_MARK | FUNCTION_MARK);
    let end = after.iter().position(ends_head).ok_or(UNREADABLE)?;
    let is_specialisation = before.windows(3).any(|words| words == ["template", "<", ">"]);
    if after[end].text == ";" || is_specialisation {
        return Ok(None);
    }

    let head = Head::split(&after[..end]).ok_or(UNREADABLE)?;
    let is_kernel = mark.text == KERNEL_MARK;
    if is_kernel && !head.returns.is_empty() {
        return Err("CUDALINK_KERNEL stands for the return type, so the name must follow it");
    }
    if !is_kernel && head.returns.is_empty() {
        return Err("CUDALINK_FUNC must be followed by the return type");
    }
    if !matches!(head.trailing[..], [] | ["noexcept"]) {
        return Err(UNREADABLE);
    }

    let template_parameters = template_parameters(before)
        .ok_or("each template parameter needs a name, and no default")?;
    let parameters = parameters(head.parameters, &template_parameters).ok_or(UNREADABLE)?;
    let Head { name, returns, .. } = head;
    let line = mark.line;
    Ok(Some(Function { is_kernel, scope, name, line, template_parameters, returns, parameters }))
}

/// What stands between a mark and the function's body.
struct Head<'a, 't> {
    returns: Vec<&'a str>,
    name: &'a str,
    /// The tokens between the parentheses.
    parameters: &'t [Token<'a>],
    trailing: Vec<&'a str>,
}

impl<'a, 't> Head<'a, 't> {
    fn split(mut tokens: &'t [Token<'a>]) -> Option<Self> {
        if tokens.first()?.text == "__launch_bounds__" {
            tokens = &tokens[closing_parenthesis(tokens, 1)? + 1..];
        }

        let open = tokens.iter().position(|token| token.text == "(")?;
        let close = closing_parenthesis(tokens, open)?;
        let mut returns = texts(&tokens[..open]);
        let name = returns.pop().filter(|name| name.starts_with(is_word))?;
        returns.retain(|word| !SPECIFIERS.contains(word));

        let (parameters, trailing) = (&tokens[open + 1..close], texts(&tokens[close + 1..]));
        Some(Self { returns, name, parameters, trailing })
    }
}

/// The index of the parenthesis that closes the one at `open`.
fn closing_parenthesis(tokens: &[Token<'_>], open: usize) -> Option<usize> {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().skip(open) {
        match token.text {
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return Some(index);
        }
    }
    None
}

/// The names in `template <typename T, int N>`, or `None` if a parameter is not that simple.
fn template_parameters<'a>(before: &[&'a str]) -> Option<Vec<&'a str>> {
    let Some(keyword) = before.iter().position(|word| *word == "template") else {
        return Some(Vec::new());
    };
    let list = before.get(keyword + 2..before.iter().rposition(|word| *word == ">")?)?;

    let mut names = Vec::new();
    for words in list.split(|word| *word == ",") {
        let is_simple = words.iter().all(|word| word.starts_with(is_word) || *word == ":");
        match words {
            [_kind, .., name] if is_simple => names.push(*name),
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
    for tokens in list.split(|token| token.text == ",") {
        let mut words = texts(tokens);
        let name = if words.len() > 1 { words.pop_if(|word| is_name(word)) } else { None };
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
