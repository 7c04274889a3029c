//! Logs failing destinations and storage: a line now and then, not one for each event.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::Server;

const TICK: Duration = Duration::from_secs(1);
/// The least time between two lines about one thing.
const QUIET: Duration = Duration::from_secs(30);

struct Report {
    time: Instant,
    setbacks: u64,
    is_failing: bool,
}

pub(super) async fn log(server: Server) {
    let mut reported = HashMap::<usize, Report>::new();
    let mut had_room = true;
    loop {
        tokio::time::sleep(TICK).await;
        let room = server.router.check_room();
        match (&room, std::mem::replace(&mut had_room, room.is_ok())) {
            (Err(cause), true) => tracing::error!(%cause, "events are being refused"),
            (Ok(()), false) => tracing::info!("events are accepted again"),
            _ => {}
        }

        let mut before = std::mem::take(&mut reported);
        for each in server.router.fanout().destinations() {
            let (status, destination) = (each.status(), each.label());
            let Some(cause) = status.last_failure else { continue };
            let (retried, dead_lettered) = (status.retried, status.dead_lettered);
            let (setbacks, is_failing) = (retried + dead_lettered, status.failing_since.is_some());
            let key = std::sync::Arc::as_ptr(&each).addr();
            match before.remove(&key) {
                Some(last) if last.is_failing && !is_failing => {
                    tracing::info!(destination, "deliveries work again");
                }
                Some(last) if setbacks == last.setbacks || last.time.elapsed() < QUIET => {
                    reported.insert(key, last);
                    continue;
                }
                _ => tracing::warn!(destination, %cause, retried, dead_lettered, "deliveries fail"),
            }
            reported.insert(key, Report { time: Instant::now(), setbacks, is_failing });
        }
    }
}
