//! Reading bodies within bounds: on each, and on all that are in memory at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

use crate::wire::{ApiError, Code, Result};

/// Ten entries of 1 MiB in all, with each character escaped, fit in this.
pub(super) const MAX_CALL_BYTES: usize = 8 << 20;
pub(crate) const MAX_BULK_BYTES: usize = 32 << 20;
const MAX_TOTAL_BYTES: usize = 128 << 20;
/// A request of up to this size is bounded by the limit on connections alone. So clients that fill
/// the budget do not lock the others out.
const FREE_BYTES: usize = 64 << 10;

/// The memory that large requests hold.
#[derive(Clone, Default)]
pub(crate) struct Budget(Arc<AtomicUsize>);

/// One request's share of the [`Budget`], until it is dropped.
pub(crate) struct Claim<'a> {
    budget: &'a Budget,
    bytes: usize,
}

impl Budget {
    pub(crate) fn claim(&self) -> Claim<'_> {
        Claim { budget: self, bytes: 0 }
    }
}

impl Claim<'_> {
    pub(crate) fn grow_to(&mut self, bytes: usize, limit: usize) -> Result<()> {
        if bytes > limit {
            let message = format!("The body is larger than {} MiB.", limit >> 20);
            return Err(ApiError::new(Code::TooLarge, message));
        }
        if bytes > FREE_BYTES.max(self.bytes) {
            let more = bytes - std::mem::replace(&mut self.bytes, bytes);
            if self.budget.0.fetch_add(more, Relaxed) + more > MAX_TOTAL_BYTES {
                let message = "Rate exceeded: too many large requests are in progress.";
                return Err(ApiError::new(Code::Throttling, message));
            }
        }
        Ok(())
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.budget.0.fetch_sub(self.bytes, Relaxed);
        }
    }
}

pub(super) async fn read(
    body: &mut Incoming,
    limit: usize,
    claim: &mut Claim<'_>,
) -> Result<Vec<u8>> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if announced > limit {
        claim.grow_to(announced, limit)?;
    }
    // Only what has arrived is claimed, so announcing a size holds nothing.
    let mut bytes = Vec::with_capacity(announced.min(FREE_BYTES));
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| ApiError::new(Code::Serialization, error))?;
        if let Some(data) = frame.data_ref() {
            claim.grow_to(bytes.len() + data.len(), limit)?;
            bytes.extend_from_slice(data);
        }
    }
    Ok(bytes)
}

/// Most clients read no reply until they have sent all, and would see only a closed connection.
pub(super) async fn discard(body: &mut Incoming) {
    // So much would not arrive in time.
    if body.size_hint().lower() > MAX_TOTAL_BYTES as u64 {
        return;
    }
    while let Some(Ok(_)) = body.frame().await {}
}
