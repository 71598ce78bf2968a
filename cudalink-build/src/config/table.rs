//! Typed access to TOML, with errors that name the file, line and key.

use crate::error::{Error, Result};
use crate::host::files;
use crate::lean::Lean;
use crate::text::unknown;
use std::path::{Path, PathBuf};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub struct Document {
    path: PathBuf,
    text: String,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    document: &'a Document,
    key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path).map_err(|cause| Error::io("read", path, &cause))?;
        Ok(Self { path: path.to_owned(), text })
    }

    /// Parses the file and hands its top-level table to `read`.
    pub fn with_root<T>(&self, read: impl FnOnce(Value<'_>) -> Result<T>) -> Result<T> {
        let table = DeTable::parse(&self.text)
            .map_err(|e| Error::new(e.to_string()).within(self.path.display()))?;
        let root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        read(Value { document: self, key: "", value: &root })
    }
}

impl<'a> Value<'a> {
    pub fn get(self, key: &str) -> Option<Self> {
        self.entries().ok()?.into_iter().find(|value| value.key == key)
    }

    pub fn at(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |value, key| value.get(key))
    }

    pub fn required(self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| self.locate(Error::new(format!("`{key}` is missing"))))
    }

    pub fn key(self) -> &'a str {
        self.key
    }

    pub fn is_table(self) -> bool {
        self.value.get_ref().is_table()
    }

    pub fn is_list(self) -> bool {
        self.value.get_ref().is_array()
    }

    pub fn entries(self) -> Result<Vec<Self>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        Ok(table.iter().map(|(key, value)| Self { key: key.get_ref(), value, ..self }).gather())
    }

    /// Refuses keys outside `known`.
    pub fn check_keys(self, known: &[&str]) -> Result<()> {
        match self.entries()?.into_iter().find(|entry| !known.contains(&entry.key)) {
            Some(entry) => Err(entry.locate(unknown("key", entry.key, known))),
            None => Ok(()),
        }
    }

    /// A list's items. A single value counts as a list of one.
    pub fn items(self) -> Vec<Self> {
        match self.value.get_ref().as_array() {
            Some(items) => items.iter().map(|value| Self { value, ..self }).gather(),
            None => vec![self],
        }
    }

    /// A string, or a number as it was written: `12.10` stays `12.10`.
    pub fn text(self) -> Result<&'a str> {
        match self.value.get_ref() {
            DeValue::String(text) => Ok(text),
            DeValue::Integer(number) => Ok(number.as_str()),
            DeValue::Float(number) => Ok(number.as_str()),
            _ => Err(self.expected("a string")),
        }
    }

    pub fn texts(self) -> Result<Vec<&'a str>> {
        self.items().into_iter().map(Self::text).gather()
    }

    /// Converts the text, placing any error at this value.
    pub fn parse<T>(self, convert: impl FnOnce(&'a str) -> Result<T>) -> Result<T> {
        convert(self.text()?).map_err(|error| self.locate(error))
    }

    pub fn flag(self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false"))
    }

    /// The flag under `key`, which is off if absent.
    pub fn flag_at(self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), Self::flag)
    }

    /// Refuses stored data that a later release wrote.
    pub fn check_format(self, supported: u32) -> Result<()> {
        let format = self.required("format")?;
        if format.text()?.parse().is_ok_and(|format: u32| format <= supported) {
            return Ok(());
        }
        let problem =
            format!("it has format {}, and this release reads up to {supported}", format.text()?);
        Err(format.locate(Error::new(problem).help("update cudalink")))
    }

    fn expected(self, what: &str) -> Error {
        let found = self.value.get_ref().type_str();
        self.locate(Error::new(format!("`{}` must be {what}, not a TOML {found}", self.key)))
    }

    pub fn locate(self, error: Error) -> Error {
        let before =
            &self.document.text.as_bytes()[..self.value.span().start.min(self.document.text.len())];
        let line = 1 + before.iter().filter(|byte| **byte == b'\n').count();
        error.within(format_args!("{}:{line}", self.document.path.display()))
    }
}
