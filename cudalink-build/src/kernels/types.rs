//! The types that may cross from Rust to C++: scalars, and pointers to them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    pub cpp: &'static str,
    pub rust: &'static str,
    /// In bytes, where every platform agrees.
    pub size: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    /// `None` is `void`.
    pub scalar: Option<Scalar>,
    /// For a pointer, whether what it points at is `const`.
    pub pointer: Option<bool>,
}

#[rustfmt::skip]
const SCALARS: [(&str, &str, u8); 26] = [
    ("bool", "bool", 1), ("float", "f32", 4), ("double", "f64", 8),
    ("char", "::core::ffi::c_char", 1), ("signed char", "i8", 1), ("unsigned char", "u8", 1),
    ("short", "i16", 2), ("unsigned short", "u16", 2), ("int", "i32", 4), ("unsigned int", "u32", 4),
    ("long", "::core::ffi::c_long", 0), ("unsigned long", "::core::ffi::c_ulong", 0),
    ("long long", "i64", 8), ("unsigned long long", "u64", 8),
    ("int8_t", "i8", 1), ("uint8_t", "u8", 1), ("int16_t", "i16", 2), ("uint16_t", "u16", 2),
    ("int32_t", "i32", 4), ("uint32_t", "u32", 4), ("int64_t", "i64", 8), ("uint64_t", "u64", 8),
    ("size_t", "usize", 0), ("ptrdiff_t", "isize", 0), ("intptr_t", "isize", 0), ("uintptr_t", "usize", 0),
];

pub const QUALIFIERS: [&str; 4] = ["const", "__restrict__", "__restrict", "__grid_constant__"];

pub fn is_type_keyword(word: &str) -> bool {
    matches!(word, "void" | "signed" | "unsigned")
        || QUALIFIERS.contains(&word)
        || SCALARS.iter().any(|(cpp, ..)| *cpp == word)
}

impl Type {
    /// From the words of a type, in any of C++'s orders.
    pub fn parse(words: &[&str]) -> Option<Self> {
        let (base, after_star) = match words.iter().position(|word| *word == "*") {
            Some(star) => (&words[..star], Some(&words[star + 1..])),
            None => (words, None),
        };
        after_star.unwrap_or_default().iter().all(|word| QUALIFIERS.contains(word)).then_some(())?;
        let mut base: Vec<&str> = base.to_vec();
        let pointer = after_star.map(|_| base.contains(&"const"));
        base.retain(|word| !QUALIFIERS.contains(word) && !matches!(*word, "std" | ":"));
        if base == ["void"] {
            return Some(Self { scalar: None, pointer });
        }
        base.sort_by_key(|word| (!word.ends_with("signed"), *word == "int"));
        let name = match base[..] {
            ["signed"] | ["signed", "int"] => "int".to_owned(),
            ["unsigned"] | ["unsigned", "int"] => "unsigned int".to_owned(),
            ["signed", "char"] | [_] => base.join(" "),
            _ => base.join(" ").trim_start_matches("signed ").trim_end_matches(" int").to_owned(),
        };
        let &(cpp, rust, size) = SCALARS.iter().find(|(cpp, ..)| *cpp == name)?;
        Some(Self {
            scalar: Some(Scalar { cpp, rust, size: Some(size).filter(|size| *size > 0) }),
            pointer,
        })
    }

    pub fn is_void(self) -> bool {
        self.scalar.is_none() && self.pointer.is_none()
    }

    pub fn cpp(self) -> String {
        let base = self.scalar.map_or("void", |scalar| scalar.cpp);
        self.pointer.map_or(base.to_owned(), |is_const| {
            format!("{}{base} *", if is_const { "const " } else { "" })
        })
    }

    pub fn rust(self) -> String {
        let base = self.scalar.map_or("::core::ffi::c_void", |scalar| scalar.rust);
        self.pointer.map_or(base.to_owned(), |is_const| {
            format!("*{} {base}", if is_const { "const" } else { "mut" })
        })
    }
}
