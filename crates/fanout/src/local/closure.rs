//! A function as a target.

use async_trait::async_trait;

use crate::{BatchLimits, Failure, Message, Outcomes, Target};

/// A target that calls `receive` for each message, one at a time and in order.
///
/// It runs on the async runtime, so it should not block. For work that waits, use a
/// [`channel`](crate::channel) or implement [`Target`].
pub fn from_fn(
    receive: impl Fn(&Message<'_>) -> Result<(), Failure> + Send + Sync + 'static,
) -> impl Target {
    Closure(receive)
}

struct Closure<F>(F);

#[async_trait]
impl<F: Fn(&Message<'_>) -> Result<(), Failure> + Send + Sync + 'static> Target for Closure<F> {
    fn limits(&self) -> BatchLimits {
        BatchLimits::default()
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        let mut results = batch.iter().map(&self.0).enumerate();
        let Some((index, first)) = results.find(|(_, result)| result.is_err()) else {
            return Outcomes::Delivered;
        };
        let mut outcomes = vec![Ok(None); index];
        let rest = [first].into_iter().chain(results.map(|(_, result)| result));
        outcomes.extend(rest.map(|result| result.map(|()| None)));
        Outcomes::Each(outcomes)
    }
}
