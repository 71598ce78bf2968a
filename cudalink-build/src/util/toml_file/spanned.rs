//! A value with its position in the file, so that an error can name the line.

use serde::Deserialize;
use std::ops::Deref;

/// A value and its byte range in the file. It wraps the type of `serde_spanned` only so that it can
/// have a JSON schema.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "command", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "command", schemars(bound = "T: schemars::JsonSchema", description = ""))]
#[serde(transparent)]
pub struct Spanned<T>(
    #[cfg_attr(feature = "command", schemars(with = "T"))] pub(super) serde_spanned::Spanned<T>,
);

impl<T> Deref for Spanned<T> {
    type Target = serde_spanned::Spanned<T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
