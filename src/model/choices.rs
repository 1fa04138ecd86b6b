//! The answers that a question offers.

use super::{Error, MessageId, Result};

/// A notification has three buttons.
const MOST: usize = 3;
const LONGEST: usize = 80;

#[derive(Clone, Debug)]
pub struct Choices {
    pub id: MessageId,
    pub answers: Vec<String>,
}

/// Trimmed, and each once.
pub fn checked_choices(offered: &[String]) -> Result<Vec<String>> {
    let mut answers: Vec<String> = Vec::new();
    for answer in offered.iter().map(|answer| answer.trim()) {
        if answer.is_empty() || answer.chars().count() > LONGEST || answer.contains(char::is_control) {
            return Err(Error::usage(format!(
                "a choice is one line of 1 to {LONGEST} characters; explain it in the question"
            )));
        }
        if !answers.iter().any(|earlier| earlier == answer) {
            answers.push(answer.to_owned());
        }
    }
    match answers.len() {
        ..=MOST => Ok(answers),
        _ => Err(Error::usage(format!(
            "a question offers at most {MOST} choices; name any others in its text, since any answer can be written"
        ))),
    }
}

/// The question as everyone reads it.
pub fn with_choices(question: String, answers: &[String]) -> String {
    match answers {
        [] => question,
        _ => format!("{}\n\nChoices:\n- {}", question.trim_end(), answers.join("\n- ")),
    }
}
