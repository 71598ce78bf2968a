//! Hands a parsed TOML value to serde.
//!
//! The `toml` crate's own deserializer is not used, because it turns 12.10 into the float 12.1, and
//! its errors are plain text to which no suggestion can be added.

use crate::util::error::Error;
use crate::util::text::unknown_name;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, Visitor};
use serde_spanned::Spanned;
use serde_spanned::de::{SpannedDeserializer, is_spanned};
use std::fmt;
use toml::de::DeValue;

type Result<T> = std::result::Result<T, DeserializeError>;

/// An error, and the position in the text that it is about.
#[derive(Debug)]
pub(super) struct DeserializeError {
    pub problem: Error,
    /// The byte offset of the innermost value or key that the error is about.
    pub offset: Option<usize>,
}

impl DeserializeError {
    fn new(problem: Error) -> Self {
        Self { problem, offset: None }
    }

    /// Sets the position, unless a more deeply nested value has already set it.
    fn at(mut self, offset: usize) -> Self {
        self.offset.get_or_insert(offset);
        self
    }
}

impl de::Error for DeserializeError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(Error::config(message.to_string()))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format_args!("`{key}` is missing"))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::new(unknown_name("key", key, known))
    }
}

impl fmt::Display for DeserializeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(f)
    }
}

impl std::error::Error for DeserializeError {}

/// Deserializes one TOML value, and adds the value's position to any error.
#[derive(Clone, Copy)]
pub(super) struct ValueDeserializer<'a> {
    /// The key of this value. Array items carry their array's key, for error messages.
    key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> ValueDeserializer<'a> {
    /// Wraps `value`. `key` is used only to name the value in errors.
    pub fn new(key: &'a str, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { key, value }
    }

    /// The value if it is a string, or the digits as they were written if it is a number.
    fn text(self) -> Option<&'a str> {
        match self.value.get_ref() {
            DeValue::String(text) => Some(text),
            DeValue::Integer(number) => Some(number.as_str()),
            DeValue::Float(number) => Some(number.as_str()),
            _ => None,
        }
    }

    // The next two are kept out of the generic methods, which are compiled once for each type that is
    // read. Every user of the crate waits for that.

    /// The items of a list. A single value is accepted as a list with one item.
    fn items(self) -> Vec<Self> {
        match self.value.get_ref() {
            DeValue::Array(items) => items.iter().map(|item| Self::new(self.key, item)).collect(),
            _ => vec![self],
        }
    }

    /// The entries of a table in the file's order, so that the first mistake is the one reported.
    fn entries(self) -> Result<Vec<(KeyDeserializer<'a>, Self)>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.wrong_type("a table"))?;
        let mut entries = Vec::new();
        for (key, value) in table {
            let name: &str = key.get_ref();
            entries
                .push((KeyDeserializer { name, offset: key.span().start }, Self::new(name, value)));
        }
        entries.sort_by_key(|(key, _)| key.offset);
        Ok(entries)
    }

    fn wrong_type(self, expected: &str) -> DeserializeError {
        let found = self.value.get_ref().type_str();
        let message = format!("`{}` must be {expected}, not a TOML {found}", self.key);
        self.locate(de::Error::custom(message))
    }

    /// Adds this value's position to an error that has none yet.
    fn locate(self, error: DeserializeError) -> DeserializeError {
        error.at(self.value.span().start)
    }
}

impl<'a> Deserializer<'a> for ValueDeserializer<'a> {
    type Error = DeserializeError;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.value.get_ref() {
            DeValue::Table(_) => self.deserialize_map(visitor),
            DeValue::Array(_) => self.deserialize_seq(visitor),
            _ => self.deserialize_string(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let flag =
            self.value.get_ref().as_bool().ok_or_else(|| self.wrong_type("true or false"))?;
        visitor.visit_bool(flag)
    }

    fn deserialize_u32<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let number = self.text().and_then(|text| text.parse().ok());
        visitor.visit_u32(number.ok_or_else(|| self.wrong_type("a whole number"))?)
    }

    fn deserialize_u64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let number = self.text().and_then(|text| text.parse().ok());
        visitor.visit_u64(number.ok_or_else(|| self.wrong_type("a whole number"))?)
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let text = self.text().ok_or_else(|| self.wrong_type("a string"))?;
        visitor.visit_str(text).map_err(|error| self.locate(error))
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let items = SeqDeserializer::new(self.items().into_iter());
        visitor.visit_seq(items).map_err(|error| self.locate(error))
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let entries = MapDeserializer::new(self.entries()?.into_iter());
        visitor.visit_map(entries).map_err(|error| self.locate(error))
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        // `Spanned<T>` asks for its position by deserializing a struct with a special name.
        if is_spanned(name) {
            return visitor.visit_map(SpannedDeserializer::new(self, self.value.span()));
        }
        self.deserialize_map(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        i8 i16 i32 i64 u8 u16 f32 f64 char str bytes byte_buf unit unit_struct newtype_struct
        tuple tuple_struct enum identifier
    }
}

impl<'a> IntoDeserializer<'a, DeserializeError> for ValueDeserializer<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// A table's key, which knows its position so that "unknown key" points at the right line.
struct KeyDeserializer<'a> {
    name: &'a str,
    offset: usize,
}

impl<'a> Deserializer<'a> for KeyDeserializer<'a> {
    type Error = DeserializeError;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.name).map_err(|error: DeserializeError| error.at(self.offset))
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'a> IntoDeserializer<'a, DeserializeError> for KeyDeserializer<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
