//! Deciding the conditions of `test`, `[` and `[[`, where the image leaves no doubt.

use super::super::programs::may_execute;
use super::super::start::Follower;
use super::expand::Field;
use super::patterns;
use super::state::{Shell, is_known};
use super::syntax::Status;

impl Follower<'_> {
    /// Returns the status of `test` with these arguments.
    pub(super) fn test_command(&self, arguments: &[Field], shell: &Shell) -> Status {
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
    pub(super) fn test(&self, operator: &str, operands: &[Field], shell: &Shell) -> Status {
        let is_certain = operands.iter().all(Field::is_certain);
        let answer = match (operator, operands) {
            // A file that the image lacks may be mounted, injected or made before the test.
            (_, [path]) if self.is_file_of_kind(operator, &path.text, shell) => Some(true),
            _ if !is_certain => None,
            ("-n", [operand]) => Some(!operand.text.is_empty()),
            ("-z", [operand]) => Some(operand.text.is_empty()),
            ("=" | "==", [left, right]) => patterns::matches(&right.pattern, &left.text),
            ("!=", [left, right]) => {
                patterns::matches(&right.pattern, &left.text).map(|matches| !matches)
            }
            (_, [left, right]) => compare_numbers(&left.text, operator, &right.text),
            _ => None,
        };
        answer.map_or(Status::Unknown, Status::from)
    }

    /// Whether the image has a file at `path` that passes a test such as `-d`.
    fn is_file_of_kind(&self, operator: &str, path: &str, shell: &Shell) -> bool {
        if path.is_empty() || !is_known(path) {
            return false;
        }
        let files = self.files_as_user(shell);
        let path = files.rooted(&shell.absolute(path));
        match operator {
            "-e" => files.status(&path).is_ok(),
            "-d" => files.is_dir(&path),
            "-f" => files.is_file(&path),
            "-r" => files.content(&path).is_ok(),
            "-x" => may_execute(&files, &path),
            _ => false,
        }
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
