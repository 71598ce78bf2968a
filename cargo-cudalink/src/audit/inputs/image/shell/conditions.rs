//! Deciding the conditions of `test`, `[` and `[[`, where the image leaves no doubt.

use super::super::programs::may_execute;
use super::super::start::Follower;
use super::expand::Field;
use super::patterns;
use super::state::{Shell, is_known};
use super::syntax::Status;
use crate::helper::host::FileSource;

impl Follower<'_> {
    /// Returns the status of `test` with these arguments.
    pub(super) fn test_command(&mut self, arguments: &[Field], shell: &Shell) -> Status {
        match arguments {
            [operand] => self.test("-n", std::slice::from_ref(operand), shell),
            [not, rest @ ..] if not.text == "!" && rest.len() <= 3 => {
                self.test_command(rest, shell).negated()
            }
            // An unquoted setting that is empty here leaves a gap, so the operator must be certain.
            [operator, _] if operator.is_certain() => {
                self.test(&operator.text, &arguments[1..], shell)
            }
            [left, operator, right] if operator.is_certain() => {
                // Unlike `[[`, this command takes no pattern.
                let mut right = right.clone();
                right.pattern = glob::Pattern::escape(&right.text);
                self.test(&operator.text, &[left.clone(), right], shell)
            }
            _ => Status::Unknown,
        }
    }

    /// Returns the status of one test, such as `-d` with a path.
    pub(super) fn test(&mut self, operator: &str, operands: &[Field], shell: &Shell) -> Status {
        let is_certain = operands.iter().all(Field::is_certain);
        let answer = match (operator, operands) {
            ("-e" | "-d" | "-f" | "-r" | "-s" | "-x" | "-h" | "-L", [path]) => {
                self.test_file(operator, &path.text, shell)
            }
            _ if !is_certain => None,
            ("-n", [operand]) => Some(!operand.text.is_empty()),
            ("-z", [operand]) => Some(operand.text.is_empty()),
            ("=" | "==", [left, right]) => patterns::matches(&right.pattern, &left.text),
            ("!=", [left, right]) => {
                patterns::matches(&right.pattern, &left.text).map(|matches| !matches)
            }
            ("=~", [left, right])
                if !right.text.contains(|letter| "\\.^$*+?()[]{}|".contains(letter)) =>
            {
                Some(left.text.contains(&right.text))
            }
            (_, [left, right]) => compare_numbers(&left.text, operator, &right.text),
            _ => None,
        };
        answer.map_or(Status::Unknown, Status::from)
    }

    /// Answers a test such as `-d`. For a file that the image lacks the answer is unknown, because
    /// the file may be mounted, injected or made before the test.
    fn test_file(&mut self, operator: &str, path: &str, shell: &Shell) -> Option<bool> {
        let files = self.files_as_user(shell);
        let in_image = files.rooted(&shell.absolute(path));
        if path.is_empty() || !is_known(path) || !files.exists(&in_image) {
            self.tested_paths.push(shell.absolute(path));
            return None;
        }
        Some(match operator {
            "-d" => files.is_dir(&in_image),
            "-f" => files.is_file(&in_image),
            "-r" => files.denied_part(&in_image).is_none(),
            "-s" => files.size(&in_image) != Some(0) || files.is_dir(&in_image),
            "-x" => may_execute(&files, &in_image) || files.is_dir(&in_image),
            "-h" | "-L" => files.link_target(&in_image).is_some(),
            _ => true,
        })
    }
}

fn compare_numbers(left: &str, operator: &str, right: &str) -> Option<bool> {
    let order = left.parse::<i64>().ok()?.cmp(&right.parse().ok()?);
    Some(match operator {
        "-eq" => order.is_eq(),
        "-ne" => order.is_ne(),
        "-lt" => order.is_lt(),
        "-le" => order.is_le(),
        "-gt" => order.is_gt(),
        "-ge" => order.is_ge(),
        _ => return None,
    })
}
