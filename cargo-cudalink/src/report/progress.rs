//! Sizes, and how far a copy has come. The usual crate for this links libm, and loading that is
//! 3% of what `tree` takes.

use std::io::{IsTerminal, Write};

pub fn size(bytes: u64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().find(|(unit, _)| bytes as f64 >= *unit) {
        Some((unit, name)) => format!("{:.2} {name}", bytes as f64 / unit),
        None => format!("{bytes} B"),
    }
}

/// One line that is drawn over itself on a terminal, and cleared when this is dropped.
#[derive(Debug)]
pub struct Progress {
    is_shown: bool,
}

impl Progress {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_shown: !is_quiet && std::io::stderr().is_terminal() }
    }

    pub fn show(&self, done: u64, total: u64) {
        self.draw(&line(done, total));
    }

    fn draw(&self, text: &str) {
        if self.is_shown {
            _ = std::io::stderr().write_all(format!("\r{text:64}\r").as_bytes());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.draw("");
    }
}

fn line(done: u64, total: u64) -> String {
    const WIDTH: usize = 24;
    let bar = "=".repeat((done.min(total) * WIDTH as u64 / total.max(1)) as usize);
    format!("     Copying [{bar:WIDTH$}] {} of {}", size(done), size(total))
}

#[cfg(test)]
mod tests {
    use super::line;

    #[test]
    fn the_bar_fills_and_never_overflows() {
        assert_eq!(line(0, 0), "     Copying [                        ] 0 B of 0 B");
        assert_eq!(
            line(750_000_000, 1_500_000_000),
            "     Copying [============            ] 750.00 MB of 1.50 GB"
        );
        assert_eq!(line(2000, 999), "     Copying [========================] 2.00 kB of 999 B");
    }
}
