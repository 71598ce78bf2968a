//! Searches the Rust sources of other crates by their tokens, so that a comment or a string is
//! never mistaken for code.
//!
//! Text that does not parse gives no results and no error, because rustc will report it.

use proc_macro2::{TokenStream, TokenTree};
use syn::{Expr, ExprLit, Item, Lit};

/// Whether `source` contains the tokens of `code`, consecutively. Spacing and brackets are ignored.
pub fn has_code(source: &str, code: &str) -> bool {
    let wanted = token_texts(code);

    // Parsing is slow, so the source is first searched as plain text.
    wanted.iter().all(|token| source.contains(token))
        && token_texts(source).windows(wanted.len()).any(|window| window == wanted)
}

/// Returns the text of each token, without the brackets.
fn token_texts(source: &str) -> Vec<String> {
    tokens(source).iter().map(TokenTree::to_string).collect()
}

/// Returns every identifier, including those in macro calls.
pub fn identifiers(source: &str) -> Vec<String> {
    let mut identifiers = Vec::new();
    for token in tokens(source) {
        if let TokenTree::Ident(name) = token {
            identifiers.push(name.to_string());
        }
    }
    identifiers
}

/// Returns the value of every string literal, including those in macro calls. Doc comments are left
/// out.
pub fn strings(source: &str) -> Vec<String> {
    let tokens = tokens(source);
    let mut strings = Vec::new();

    for (index, token) in tokens.iter().enumerate() {
        // The lexer turns a doc comment into `#[doc = "..."]`, so look two tokens back.
        let is_doc = matches!(&tokens[..index], [.., TokenTree::Ident(name), _] if name == "doc");
        if !is_doc
            && let TokenTree::Literal(literal) = token
            && let Lit::Str(string) = Lit::new(literal.clone())
        {
            strings.push(string.value());
        }
    }
    strings
}

/// Returns the tokens in order, with each bracketed group replaced by its content.
fn tokens(source: &str) -> Vec<TokenTree> {
    let mut tokens = Vec::new();
    if let Ok(stream) = source.parse() {
        flatten(stream, &mut tokens);
    }
    tokens
}

fn flatten(stream: TokenStream, tokens: &mut Vec<TokenTree>) {
    for token in stream {
        match token {
            TokenTree::Group(group) => flatten(group.stream(), tokens),
            other => tokens.push(other),
        }
    }
}

/// Returns the value of `const NAME: &str = "...";` at the top level of a file.
pub fn string_constant(source: &str, name: &str) -> Option<String> {
    for item in syn::parse_file(source).ok()?.items {
        if let Item::Const(constant) = item
            && constant.ident == name
            && let Expr::Lit(ExprLit { lit: Lit::Str(value), .. }) = *constant.expr
        {
            return Some(value.value());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"
        /* #[link(name = "commented")] */
        /// Prints "documented".
        const VERSION: &str = "2.9.0";
        #[cfg_attr(unix, link(kind = "dylib", name = "cudart"))]
        unsafe extern "C" {}
        cfg_if! { if #[cfg(unix)] { #[link(name = "cublas")] extern {} } }
        fn main() { println!("{}", driver::count()); } // cudnn
    "#;

    #[test]
    fn comments_are_not_code() {
        assert_eq!(strings(SOURCE), ["2.9.0", "dylib", "cudart", "C", "cublas", "{}"]);
        assert!(identifiers(SOURCE).contains(&"driver".to_owned()));
        assert!(!identifiers(SOURCE).contains(&"cudnn".to_owned()));
    }

    #[test]
    fn a_constant_is_found_by_its_name() {
        assert_eq!(string_constant(SOURCE, "VERSION").unwrap(), "2.9.0");
        assert_eq!(string_constant(SOURCE, "OTHER"), None);
    }
}
