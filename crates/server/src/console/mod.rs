//! The page at `/console`, and the calls that it makes.
//!
//! ```text
//! buses, targets ─► tap ─► watcher, one for each open page ─► tail ─► page
//!                                               explain, letters ◄──┘
//! ```
//!
//! Every call is a `POST`, so a browser always sends the `Origin` that the door checks.

mod excerpt;
mod explain;
mod files;
mod letters;
mod sighting;
mod tail;
mod tap;
mod watcher;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::middleware::map_response;
use axum::routing::post;
use serde::Serialize;
use tokio::sync::Semaphore;

use crate::Server;
use crate::wire::{ApiError, Json, Result};
pub(crate) use files::is_page;
pub(crate) use tap::Tap;

pub(crate) fn routes() -> Router<Server> {
    let calls = Router::new()
        .route("/buses", post(buses))
        .route("/tail", post(tail::open))
        .route("/tail/filter", post(tail::filter))
        .route("/explain", post(explain::pattern))
        .route("/why", post(explain::rules))
        .route("/letters", post(letters::list))
        .route("/letters/redrive", post(letters::redrive));
    files::routes().nest("/console/api", calls).layer(map_response(files::guard))
}

/// Runs work that grows with the rules or the dead letters. It takes turns, so that pages cannot
/// pile it up beside the events.
async fn in_turn<T: Send + 'static>(
    server: &Server,
    work: impl FnOnce(&Server) -> Result<T> + Send + 'static,
) -> Result<T> {
    static TURN: Semaphore = Semaphore::const_new(1);
    let turn = TURN.acquire().await.map_err(ApiError::internal)?;
    let work = move |server: &Server| {
        let _held = turn;
        work(server)
    };
    server.blocking(work).await
}

#[derive(Serialize)]
struct Bus {
    name: Arc<str>,
    rules: usize,
}

async fn buses(State(server): State<Server>) -> Json<Vec<Bus>> {
    let describe =
        |name: Arc<str>| Some(Bus { rules: server.router.rules(&name).ok()?.len(), name });
    Json(server.router.buses().into_iter().filter_map(describe).collect())
}
