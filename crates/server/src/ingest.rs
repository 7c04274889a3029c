//! Bulk ingest: whole events as JSON Lines, with no limit on their number.

use std::io::Read;

use axum::body::Bytes;
use axum::extract::State;
use flate2::bufread::MultiGzDecoder;
use serde::Serialize;
use shiwake_config::BusKind;

use crate::Server;
use crate::door::{Claim, MAX_BULK_BYTES};
use crate::wire::{ApiError, Code, Json, Name, Result};

/// The events between two syncs.
const BATCH: usize = 8192;
const LISTED_ERRORS: usize = 100;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Default, Serialize)]
pub(crate) struct Summary {
    accepted: u64,
    invalid: u64,
    errors: Vec<Invalid>,
}

#[derive(Serialize)]
struct Invalid {
    line: u64,
    byte: usize,
    error: String,
}

pub(crate) async fn lines(
    State(server): State<Server>,
    Name(bus): Name,
    body: Bytes,
) -> Result<Json<Summary>> {
    let mut publisher = server.router.publisher(&bus)?;
    if BusKind::of(&bus) == Some(BusKind::Partner) {
        return Err(ApiError::invalid("Only PutPartnerEvents feeds a partner's bus."));
    }
    let mut claim = server.budget.claim();
    let body = if body.starts_with(GZIP_MAGIC) { gunzip(&body, &mut claim).await? } else { body };
    let text = body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&body);

    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).chain([text.len()]);
    let lines = ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
    let mut lines =
        (1..).zip(lines.map(<[u8]>::trim_ascii_end)).filter(|(_, line)| !line.is_empty());
    let mut summary = Summary::default();
    loop {
        let (numbers, events): (Vec<u64>, Vec<&[u8]>) = lines.by_ref().take(BATCH).unzip();
        if events.is_empty() {
            return Ok(Json(summary));
        }
        for (line, result) in numbers.into_iter().zip(publisher.ingest(&events).await?) {
            let Err(error) = result else {
                summary.accepted += 1;
                continue;
            };
            summary.invalid += 1;
            if summary.errors.len() < LISTED_ERRORS {
                summary.errors.push(Invalid {
                    line,
                    byte: error.offset() + 1,
                    error: error.to_string(),
                });
            }
        }
        tokio::task::yield_now().await;
    }
}

/// All of it, so that a damaged body is refused before any of its events is taken.
async fn gunzip(body: &[u8], claim: &mut Claim<'_>) -> Result<Bytes> {
    const STEP: u64 = 256 << 10;
    let damaged =
        |error| ApiError::new(Code::Serialization, format!("The gzip is damaged: {error}."));
    let (mut decoder, mut text) = (MultiGzDecoder::new(body), Vec::new());
    while decoder.by_ref().take(STEP).read_to_end(&mut text).map_err(damaged)? > 0 {
        claim.grow_to(text.len(), MAX_BULK_BYTES)?;
        tokio::task::yield_now().await;
    }
    Ok(text.into())
}
