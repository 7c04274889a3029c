//! What SQS and SNS have in common.

use super::{MIB, Verdicts, failure};
use crate::remote::{MAX_GROUP_ID, is_group_id};
use crate::{BatchLimits, Failure, Message};

pub(super) fn limits(is_fifo: bool, bytes: usize) -> BatchLimits {
    // Calls that overlap could overtake each other.
    let concurrency = if is_fifo { 1 } else { 16 };
    BatchLimits { messages: 10, bytes, message_bytes: MIB, concurrency, rate: None }
}

/// The payload, if it has only the characters that XML allows.
pub(super) fn body(message: &Message<'_>) -> Result<String, Failure> {
    let body = super::text(message)?;
    let is_legal = |letter| matches!(letter, '\t' | '\n' | '\r' | ' '..'\u{fffe}' | '\u{10000}'..);
    match body.chars().find(|&letter| !is_legal(letter)) {
        Some(letter) => Err(failure::invalid(format_args!("a message cannot hold {letter:?}"))),
        None => Ok(body),
    }
}

pub(super) fn group_id(message: &Message<'_>, is_fifo: bool) -> Result<Option<String>, Failure> {
    match &message.parameters().key {
        Some(group) if !is_group_id(group, MAX_GROUP_ID) => Err(failure::invalid(format_args!(
            "a message group id is 1 to {MAX_GROUP_ID} ASCII letters, digits or punctuation"
        ))),
        None if is_fifo => Err(failure::invalid("the event has no value for message_group_id")),
        group => Ok(group.clone()),
    }
}

pub(super) fn deduplication_id(
    message: &Message<'_>,
    is_fifo: bool,
) -> Result<Option<String>, Failure> {
    match &message.parameters().deduplication_id {
        _ if !is_fifo => Ok(None),
        None => Ok(Some(message.delivery_id().to_string())),
        Some(id) if is_group_id(id, MAX_GROUP_ID) => Ok(Some(id.clone())),
        Some(_) => Err(failure::invalid(format_args!(
            "a deduplication id is 1 to {MAX_GROUP_ID} ASCII letters, digits or punctuation"
        ))),
    }
}

/// Puts a reply's two lists in the order of the call, whose entries have their positions as ids.
pub(super) fn verdicts<'a>(
    count: usize,
    sent: impl Iterator<Item = &'a str>,
    failed: impl Iterator<Item = (&'a str, Failure)>,
) -> Verdicts {
    let mut verdicts = vec![Err(failure::unanswered()); count];
    for (id, verdict) in sent.map(|id| (id, Ok(()))).chain(failed.map(|(id, why)| (id, Err(why)))) {
        if let Some(place) = id.parse().ok().and_then(|at: usize| verdicts.get_mut(at)) {
            *place = verdict;
        }
    }
    verdicts
}
