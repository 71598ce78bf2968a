//! Reads the strings, `#[link]` attributes and modules of a Rust file, each with the cargo features
//! that it depends on.
//!
//! The file is read as tokens, so that code inside macros such as `cfg_if!` is seen too. A file that
//! is not Rust gives no results and no error, because rustc will report it.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Lit, Meta, Token};

/// The start of the variable by which cargo tells a build script that a feature is on.
const FEATURE_VARIABLE: &str = "CARGO_FEATURE_";

/// What must hold for some code to be compiled or run.
#[derive(Clone, Debug)]
pub enum Condition {
    Feature(String),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// Something other than a feature, such as the platform.
    Unknown,
}

/// A piece of text in a file, with its condition.
pub type Conditional = (String, Condition);

/// What a file holds.
#[derive(Debug, Default)]
pub struct ConditionalCode {
    /// The values of string literals, other than those in attributes.
    pub strings: Vec<Conditional>,
    /// The names in `#[link(name = "...")]`.
    pub link_names: Vec<Conditional>,
    /// The other files that the file brings in: `a` for `mod a;`, and the path of an `include!` or a
    /// `#[path]`.
    pub modules: Vec<Conditional>,
}

impl Condition {
    /// Whether the condition may hold when exactly these `features` are on.
    pub fn may_hold(&self, features: &[&str]) -> bool {
        self.evaluate(features) != Some(false)
    }

    /// Returns `None` if the features do not decide the result.
    fn evaluate(&self, features: &[&str]) -> Option<bool> {
        // One part with the `deciding` value gives that value to the whole.
        let combine = |parts: &[Self], deciding: bool| {
            let results: Vec<_> = parts.iter().map(|part| part.evaluate(features)).collect();
            if results.contains(&Some(deciding)) {
                return Some(deciding);
            }
            (!results.contains(&None)).then_some(!deciding)
        };
        match self {
            Self::Feature(name) => Some(features.iter().any(|on| is_same_feature(on, name))),
            Self::Not(inner) => inner.evaluate(features).map(|result| !result),
            Self::All(parts) => combine(parts, false),
            Self::Any(parts) => combine(parts, true),
            Self::Unknown => None,
        }
    }

    /// The condition that both `self` and `other` hold.
    pub fn and(&self, other: Self) -> Self {
        Self::All(vec![self.clone(), other])
    }

    /// Reads the predicate of a `cfg`, such as `any(unix, feature = "a")`.
    fn from_predicate(predicate: &Meta) -> Self {
        if let Some(name) = string_value(predicate, "feature") {
            return Self::Feature(name);
        }
        let parts = arguments(predicate).iter().map(Self::from_predicate).collect();
        match predicate.path().get_ident().map(ToString::to_string).as_deref() {
            Some("all" | "cfg") => Self::All(parts),
            Some("any") => Self::Any(parts),
            Some("not") => Self::Not(Box::new(Self::All(parts))),
            _ => Self::Unknown,
        }
    }

    /// Reads what follows an `if`, if that only asks for a feature: with `cfg!`, or through cargo's
    /// variable.
    fn from_test(tokens: &[TokenTree]) -> Self {
        let words: Vec<String> = tokens.iter().map(TokenTree::to_string).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        if words.contains(&"&") || words.contains(&"|") {
            return Self::Unknown;
        }

        match words.as_slice() {
            ["!", ..] => Self::Not(Box::new(Self::from_test(&tokens[1..]))),
            ["cfg", "!", predicate] => syn::parse_str(&format!("cfg{predicate}"))
                .map_or(Self::Unknown, |meta| Self::from_predicate(&meta)),
            [.., name, ".", method, "()"] => {
                let name = name.trim_matches(['(', ')', '"', ' ']);
                match (name.strip_prefix(FEATURE_VARIABLE), *method) {
                    (Some(name), "is_ok" | "is_some") => Self::Feature(name.to_owned()),
                    _ => Self::Unknown,
                }
            }
            _ => Self::Unknown,
        }
    }
}

/// Compares two names of a feature, either of which may be spelt as in cargo's variable.
fn is_same_feature(one: &str, other: &str) -> bool {
    one.replace('-', "_").eq_ignore_ascii_case(&other.replace('-', "_"))
}

impl ConditionalCode {
    /// Reads a file's text.
    pub fn read(source: &str) -> Self {
        let mut code = Self::default();
        if let Ok(stream) = source.parse() {
            code.add_block(stream, Condition::All(Vec::new()));
        }
        code
    }

    /// Adds each statement or item of a block that is under `condition`.
    fn add_block(&mut self, stream: TokenStream, mut condition: Condition) {
        let mut statement: Vec<TokenTree> = Vec::new();
        for token in stream {
            // `#![cfg(...)]` applies to the rest of the block.
            if let [.., hash, bang] = statement.as_slice()
                && is_punct(hash, '#')
                && is_punct(bang, '!')
                && let Some(attribute) = as_attribute(&token)
                && attribute.path().is_ident("cfg")
            {
                condition = condition.and(Condition::from_predicate(&attribute));
            }

            let is_last = ends_statement(&token, &statement);
            statement.push(token);
            if is_last {
                self.add_statement(&std::mem::take(&mut statement), condition.clone());
            }
        }
        self.add_statement(&statement, condition);
    }

    fn add_statement(&mut self, tokens: &[TokenTree], mut condition: Condition) {
        let mut attributes = Vec::new();
        let mut rest = Vec::new();
        for token in tokens {
            let follows_hash = rest.iter().rev().take(2).any(|earlier| is_punct(earlier, '#'));
            match as_attribute(token) {
                Some(attribute) if follows_hash => attributes.push(attribute),
                _ => rest.push(token.clone()),
            }
        }
        rest.retain(|token| !is_punct(token, '#'));

        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")) {
            condition = condition.and(Condition::from_predicate(attribute));
        }
        for attribute in &attributes {
            self.add_attribute(attribute, &condition);
        }

        let start_of_test = rest.iter().position(|token| is_word(token, "if"));
        if let (Some(start), Some((_block, head))) = (start_of_test, rest.split_last())
            && let Some(test) = head.get(start + 1..)
        {
            condition = condition.and(Condition::from_test(test));
        }
        self.add_tokens(&rest, &condition);
    }

    /// Adds the modules, strings and blocks among the tokens of one statement.
    fn add_tokens(&mut self, tokens: &[TokenTree], condition: &Condition) {
        if let [.., keyword, name, end] = tokens
            && is_word(keyword, "mod")
            && is_punct(end, ';')
        {
            self.modules.push((name.to_string(), condition.clone()));
        }

        for token in tokens {
            match token {
                TokenTree::Group(group) => self.add_block(group.stream(), condition.clone()),
                TokenTree::Literal(literal) => {
                    let Lit::Str(string) = Lit::new(literal.clone()) else { continue };
                    let text = string.value();
                    if text.ends_with(".rs") {
                        self.modules.push((text.clone(), condition.clone()));
                    }
                    self.strings.push((text, condition.clone()));
                }
                _ => {}
            }
        }
    }

    fn add_attribute(&mut self, attribute: &Meta, condition: &Condition) {
        if let Some(path) = string_value(attribute, "path") {
            self.modules.push((path, condition.clone()));
        } else if attribute.path().is_ident("link") {
            for name in arguments(attribute).iter().filter_map(|part| string_value(part, "name")) {
                self.link_names.push((name, condition.clone()));
            }
        } else if attribute.path().is_ident("cfg_attr")
            && let [predicate, inner @ ..] = arguments(attribute).as_slice()
        {
            let condition = condition.and(Condition::from_predicate(predicate));
            for attribute in inner {
                self.add_attribute(attribute, &condition);
            }
        }
    }
}

/// Whether `token` ends the statement, item or match arm whose `earlier` tokens are given.
fn ends_statement(token: &TokenTree, earlier: &[TokenTree]) -> bool {
    let is_arm =
        || earlier.windows(2).any(|pair| is_punct(&pair[0], '=') && is_punct(&pair[1], '>'));
    match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => is_punct(token, ';') || (is_punct(token, ',') && is_arm()),
    }
}

/// Reads a group in square brackets as the content of an attribute.
fn as_attribute(token: &TokenTree) -> Option<Meta> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
            syn::parse2(group.stream()).ok()
        }
        _ => None,
    }
}

/// Returns the arguments of `name(...)`. There are none if they are not written as an attribute's.
fn arguments(meta: &Meta) -> Vec<Meta> {
    let Meta::List(list) = meta else { return Vec::new() };
    let parsed = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    parsed.into_iter().flatten().collect()
}

/// Returns the text of `key = "text"`.
fn string_value(meta: &Meta, key: &str) -> Option<String> {
    match meta {
        Meta::NameValue(pair) if pair.path.is_ident(key) => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        },
        _ => None,
    }
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(name) if name == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(list: &[Conditional], features: &[&str]) -> String {
        let possible = list.iter().filter(|(_, condition)| condition.may_hold(features));
        possible.map(|(text, _)| text.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_link_attribute_is_under_every_cfg_around_it() {
        let code = ConditionalCode::read(
            r#"/* #[link(name = "commented")] */
            #[cfg_attr(unix, link(kind = "dylib", name = "always"))] extern {}
            #[link(name = "a")] #[cfg(feature = "a")] extern {}
            cfg_if! { if #[cfg(all(unix, feature = "b"))] { #[link(name = "b")] extern {} } }
            #[cfg(not(feature = "a"))] mod m { #[cfg_attr(feature = "b", link(name = "only-b"))] extern {} }
            #[cfg(any(feature = "a", has_cuda))] #[link(name = "maybe")] extern {}
            mod inner { #![cfg(feature = "a")] fn f() {} #[link(name = "inner")] extern {} }"#,
        );
        assert_eq!(texts(&code.link_names, &[]), "always maybe");
        assert_eq!(texts(&code.link_names, &["a"]), "always a maybe inner");
        assert_eq!(texts(&code.link_names, &["b"]), "always b only-b maybe");
    }

    #[test]
    fn a_build_script_may_ask_for_a_feature_in_three_ways() {
        let code = ConditionalCode::read(
            r#"/// Prints "documented".
            #[cfg(feature = "my-a")] mod further;
            fn main() {
                if cfg!(feature = "my-a") { p!("macro") } else { p!("else") }
                if env::var_os("CARGO_FEATURE_MY_A").is_some() { p!("variable") }
                if cfg!(feature = "my-a") || other() { p!("either") }
                match x { #[cfg(feature = "my-a")] 1 => p!("arm"), _ => p!("next") }
                #[cfg(feature = "my-a")] include!("more.rs");
            }"#,
        );
        assert_eq!(texts(&code.strings, &[]), "else my-a either next");
        assert!(texts(&code.strings, &["my-a"]).contains("macro else CARGO_FEATURE_MY_A variable"));
        assert_eq!(
            (&*texts(&code.modules, &[]), &*texts(&code.modules, &["my-a"])),
            ("", "further more.rs")
        );
    }
}
