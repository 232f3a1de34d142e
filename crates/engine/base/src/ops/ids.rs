//! The ids that are derived from a message's. Stores hold them, so they can never change.

use std::fmt::Write;

use uuid::Uuid;

/// The id of the task that a caller's message begins, with deduplication.
pub(super) fn of_message(tenant: &str, subject: &str, message_id: &str) -> String {
    let name = format!("({}, {}, {})", quoted(tenant), quoted(subject), quoted(message_id));
    Uuid::new_v5(&Uuid::nil(), name.as_bytes()).to_string()
}

/// Text as the first release quoted it, which was Rust 1.95's `{:?}`.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' => quoted.push_str("\\\""),
            '\\' => quoted.push_str("\\\\"),
            '\0' => quoted.push_str("\\0"),
            '\t' => quoted.push_str("\\t"),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            _ if is_escaped(character) => _ = write!(quoted, "\\u{{{:x}}}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted.push('"');
    quoted
}

fn is_escaped(character: char) -> bool {
    let bounds = super::escaped_characters::BOUNDS;
    bounds.partition_point(|bound| *bound <= u32::from(character)) % 2 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_those_that_the_first_release_stored() {
        let cases = [
            (["", "", "m-1"], "ca13b99d-6739-534d-92b4-b5c90e02992a"),
            (
                ["acme", "alice", "it's \"x\" \\ \n\t\r\0\u{7f}"],
                "d2a6b3c9-72d2-5add-ae37-26a04e4e859f",
            ),
            (["é", "名前", "e\u{301}\u{200b}😀\u{10ffff}"], "fe18e162-28ac-5a71-b87e-44247f7c649e"),
        ];
        for ([tenant, subject, message_id], id) in cases {
            assert_eq!(of_message(tenant, subject, message_id), id);
        }
    }
}
