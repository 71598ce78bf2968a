//! The functions that a source marks with `CUDALINK_KERNEL` or `CUDALINK_FUNC`.
//!
//! This is no C++ parser. The compiler checks each signature read here, so a misreading is a
//! compile error and never a wrong call.

use super::tokens::{Token, is_word, tokens};
use super::types::is_type_keyword;

#[derive(Debug)]
pub struct Function<'a> {
    pub is_kernel: bool,
    /// The namespaces that it is in, outermost first.
    pub scope: Vec<&'a str>,
    pub name: &'a str,
    pub line: usize,
    /// The names of its template parameters, if it is a template.
    pub template: Option<Vec<&'a str>>,
    pub returns: Vec<&'a str>,
    pub parameters: Vec<Parameter<'a>>,
}

#[derive(Debug)]
pub struct Parameter<'a> {
    pub name: Option<&'a str>,
    pub words: Vec<&'a str>,
    pub line: usize,
}

/// A line, and what is wrong there.
pub type Fault = (usize, &'static str);

const MAX_NESTING: usize = 256;

/// `is_cuda` tells whether `__CUDACC__` is defined.
pub fn functions(source: &str, is_cuda: bool) -> Result<Vec<Function<'_>>, Fault> {
    let tokens = tokens(source, is_cuda);
    let mut functions = Vec::new();
    // For each open brace, its namespaces; `None` for a class or a function's body.
    let mut braces: Vec<Option<Vec<&str>>> = Vec::new();
    let mut statement = 0;
    for (at, token) in tokens.iter().enumerate() {
        let before = &tokens[statement..at];
        match token.text {
            "{" if braces.len() == MAX_NESTING => {
                return Err((token.line, "braces are nested too deeply"));
            }
            "{" => braces.push(scope_opened_by(before)),
            "}" => _ = braces.pop(),
            ";" => {}
            "CUDALINK_KERNEL" | "CUDALINK_FUNC" => {
                let scope = braces.iter().cloned().collect::<Option<Vec<_>>>().ok_or((
                    token.line,
                    "a marked function must not be inside a class or a function",
                ))?;
                functions.extend(function(before, token, &tokens[at + 1..], scope.concat())?);
                continue;
            }
            _ => continue,
        }
        statement = at + 1;
    }
    Ok(functions)
}

fn texts<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

fn scope_opened_by<'a>(before: &[Token<'a>]) -> Option<Vec<&'a str>> {
    match texts(before)[..] {
        [.., "extern"] => Some(Vec::new()),
        ref words => Some(
            words[words.iter().position(|word| *word == "namespace")? + 1..]
                .iter()
                .copied()
                .filter(|word| *word != ":")
                .collect(),
        ),
    }
}

/// `None` for a declaration without a body, and for what its primary template stands for.
fn function<'a>(
    before: &[Token<'a>],
    mark: &Token<'a>,
    after: &[Token<'a>],
    scope: Vec<&'a str>,
) -> Result<Option<Function<'a>>, Fault> {
    let unreadable = (mark.line, "cannot read this signature");
    let is_kernel = mark.text == "CUDALINK_KERNEL";
    let end = after
        .iter()
        .position(|token| matches!(token.text, "{" | ";" | "CUDALINK_KERNEL" | "CUDALINK_FUNC"))
        .ok_or(unreadable)?;
    let is_specialisation = texts(before).windows(3).any(|words| words == ["template", "<", ">"]);
    if after[end].text == ";" || is_specialisation {
        return Ok(None);
    }
    let mut head = &after[..end];
    if head.first().is_some_and(|token| token.text == "__launch_bounds__") {
        head = &head[closing(head, 1).ok_or(unreadable)? + 1..];
    }
    let open = head.iter().position(|token| token.text == "(").ok_or(unreadable)?;
    let close = closing(head, open).ok_or(unreadable)?;
    let (name, returns) = head[..open]
        .split_last()
        .filter(|(name, _)| name.text.starts_with(is_word))
        .ok_or(unreadable)?;
    let mut returns = texts(returns);
    returns.retain(|word| {
        !matches!(
            *word,
            "inline"
                | "static"
                | "constexpr"
                | "__host__"
                | "__device__"
                | "__forceinline__"
                | "CUDALINK_DEVICE"
        )
    });
    match (is_kernel, returns.is_empty(), &texts(&head[close + 1..])[..]) {
        (true, false, _) => {
            return Err((
                mark.line,
                "CUDALINK_KERNEL stands for the return type, so the name must follow it",
            ));
        }
        (false, true, _) => {
            return Err((mark.line, "CUDALINK_FUNC must be followed by the return type"));
        }
        (.., [] | ["noexcept"]) => {}
        _ => return Err(unreadable),
    }
    let template = template_parameters(before)
        .ok_or((mark.line, "each template parameter needs a name, and no default"))?;
    let list = &head[open + 1..close];
    let lists = if matches!(texts(list)[..], [] | ["void"]) {
        Vec::new()
    } else {
        list.split(|token| token.text == ",").collect()
    };
    let parameters = lists
        .into_iter()
        .map(|tokens| parameter(tokens, template.as_deref().unwrap_or_default()).ok_or(unreadable));
    let parameters = parameters.collect::<Result<_, _>>()?;
    Ok(Some(Function {
        is_kernel,
        scope,
        name: name.text,
        line: mark.line,
        template,
        returns,
        parameters,
    }))
}

/// The index of the parenthesis that closes the one at `open`.
fn closing(tokens: &[Token<'_>], open: usize) -> Option<usize> {
    let mut depth = 0;
    (open..tokens.len()).find(|at| {
        depth += i64::from(tokens[*at].text == "(") - i64::from(tokens[*at].text == ")");
        depth == 0
    })
}

fn template_parameters<'a>(before: &[Token<'a>]) -> Option<Option<Vec<&'a str>>> {
    let words = texts(before);
    let Some(start) = words.iter().position(|word| *word == "template") else { return Some(None) };
    let list = words.get(start + 2..words.iter().rposition(|word| *word == ">")?)?;
    let name = |words: &[&'a str]| {
        words.last().copied().filter(|_| {
            words.len() > 1 && words.iter().all(|word| word.starts_with(is_word) || *word == ":")
        })
    };
    list.split(|word| *word == ",").map(name).collect::<Option<_>>().map(Some)
}

fn parameter<'a>(tokens: &[Token<'a>], template: &[&str]) -> Option<Parameter<'a>> {
    let mut words = texts(tokens);
    let is_name = |word: &&str| {
        words.len() > 1
            && word.starts_with(is_word)
            && !is_type_keyword(word)
            && !template.contains(word)
    };
    let name = words.last().copied().filter(is_name);
    words.truncate(words.len() - usize::from(name.is_some()));
    Some(Parameter { name, words, line: tokens.first()?.line })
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
            (&scale.scope[..], scale.name, scale.line, scale.template.as_deref()),
            (&["a", "b"][..], "scale", 12, Some(&["T", "N"][..]))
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
            assert_eq!(functions(source, true).unwrap_err().0, 2, "{source}");
        }
    }
}
