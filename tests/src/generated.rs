//! Committed files that the code generates: snapshots, and some pages of the manual.

use crate::{checkout, write};
use snapbox::assert::Action;
use snapbox::data::DataFormat;
use snapbox::{Assert, Data};

/// Fails if a file of the checkout does not have this content, unless `CUDALINK_BLESS` is set.
#[track_caller]
pub fn assert_file_is_current(name: &str, content: &str) {
    let path = checkout().join(name);
    if std::env::var_os("CUDALINK_BLESS").is_some() {
        write(&path, content);
    }

    let expected = Data::read_from(&path, Some(DataFormat::Text)).raw();
    let comparison = Assert::new().action(Action::Verify).try_eq(None, content.into(), expected);
    if let Err(difference) = comparison {
        panic!(
            "{name} differs; if that is meant, run the test with CUDALINK_BLESS=1\n{difference}"
        );
    }
}
