//! Reading shell code without running it. Every answer here is an estimate.

use crate::image::Config;

/// The words of some code, without comments and quotes, and with the image's variables filled in.
pub fn words(code: &str, config: &Config) -> Vec<String> {
    let lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = lines.flat_map(|line| line.split([' ', '\t', ';', '&', '|', '(', ')']));

    let unquoted = words.map(|word| word.replace(['"', '\''], ""));
    unquoted.filter(|word| !word.is_empty()).map(|word| expand(&word, config)).collect()
}

/// A variable that the image does not set stays as it is.
fn expand(word: &str, config: &Config) -> String {
    let mut pieces = word.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();

    for piece in pieces {
        let is_past_name = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        let (name, rest) = match piece.strip_prefix('{') {
            Some(braced) => braced.split_once('}').unwrap_or_default(),
            None => piece.split_at(piece.find(is_past_name).unwrap_or(piece.len())),
        };
        match config.variable(name) {
            Some(value) => expanded.extend([value, rest]),
            None => expanded.extend(["$", piece]),
        }
    }
    expanded
}

/// The directories that a word such as `LD_LIBRARY_PATH=/app/lib:$LD_LIBRARY_PATH` spells out.
pub fn library_dirs(word: &str) -> impl Iterator<Item = String> {
    let list = word.strip_prefix("LD_LIBRARY_PATH=").unwrap_or_default();
    // `${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}` is the careful way to add the old value.
    let entries = list.split(':').filter_map(|entry| entry.split("${LD_LIBRARY_PATH").next());
    entries.filter(|entry| entry.starts_with('/') && !entry.contains('$')).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_spelled_out_counts() {
        let config = serde_json::from_str(r#"{"Env": ["APP=/app"]}"#).unwrap();
        let code = "# LD_LIBRARY_PATH=/no\nexport LD_LIBRARY_PATH=\"$APP/a:$X/b:${APP}/c\"; \
                    LD_LIBRARY_PATH=/d${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec x";

        let words = words(code, &config);
        let dirs = Vec::from_iter(words.iter().flat_map(|word| library_dirs(word)));
        assert_eq!(dirs, ["/app/a", "/app/c", "/d"]);
    }
}
