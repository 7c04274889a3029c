//! One call to an enrichment or a target.

use std::sync::Arc;

use bytes::Bytes;
use shiwake_bus::Router;
use shiwake_fanout::{Destination, ErrorCode, Event, Failure, Message, Outcomes};

use super::recipe::Parcel;
use crate::checkpoints::own_fault;
use crate::envelope::as_event;
use crate::flow::Flow;
use crate::record::id_of;

pub(super) enum Sink {
    /// An entry or a request for each item.
    Entries(Arc<Destination>),
    /// One array for all.
    Array(Arc<Destination>),
    /// A bus of our own router, by name.
    Bus(Box<str>),
}

type Results = Vec<Result<(), Failure>>;

impl Sink {
    /// Sends as many of the first parcels as one call takes, and returns a result for each of those.
    /// There is at least one.
    pub(super) async fn call(
        &self,
        parcels: &mut [Parcel],
        flow: &Flow,
        on_reply: &mut impl FnMut(&Bytes) -> Result<(), Failure>,
    ) -> Results {
        match self {
            Self::Bus(bus) => publish(bus, parcels, &flow.router).await,
            Self::Entries(destination) => {
                let count = parcels.len().min(destination.limits().messages);
                for parcel in &mut parcels[..count] {
                    if let Some(entry) = parcel.entry.take() {
                        parcel.payload = as_event(&entry);
                    }
                }
                let messages = parcels[..count].iter().map(|parcel| {
                    let event = Event::new(&parcel.payload, parcel.id, parcel.time);
                    Message::new(event, flow.slot(), Some(&parcel.prepared))
                });
                send(destination, &Vec::from_iter(messages), on_reply).await
            }
            Self::Array(destination) => {
                let (array, count) = array(parcels, destination.limits().message_bytes);
                let id = id_of(parcels[..count].iter().map(|parcel| parcel.id.0.to_le_bytes()));
                let event = Event::new(&array, id, parcels[0].time);
                let message = Message::new(event, flow.slot(), None);
                vec![send(destination, &[message], on_reply).await.remove(0); count]
            }
        }
    }
}

/// As many parcels as fit in `limit`, and the first even if it does not.
fn array(parcels: &[Parcel], limit: usize) -> (Vec<u8>, usize) {
    let (mut array, mut count) = (Vec::new(), 0);
    for Parcel { payload, .. } in parcels {
        if count > 0 && array.len() + payload.len() + ",]".len() > limit {
            break;
        }
        array.push(if count == 0 { b'[' } else { b',' });
        array.extend_from_slice(payload);
        count += 1;
    }
    array.push(b']');
    (array, count)
}

async fn send(
    destination: &Destination,
    messages: &[Message<'_>],
    on_reply: &mut impl FnMut(&Bytes) -> Result<(), Failure>,
) -> Results {
    let count = match destination.cut(messages) {
        Ok(count) => count,
        Err(too_large) => return vec![Err(too_large)],
    };
    let outcomes = destination.send_directly(&messages[..count]).await;
    let mut results = vec![Ok(()); count];
    if let Outcomes::Each(each) = &outcomes {
        for (result, outcome) in results.iter_mut().zip(each) {
            if let Ok(Some(reply)) = outcome {
                *result = on_reply(reply);
            }
        }
    }
    outcomes.into_failures(count).for_each(|(index, failure)| results[index] = Err(failure));
    results
}

async fn publish(bus: &str, parcels: &mut [Parcel], router: &Router) -> Results {
    let entries = Vec::from_iter(parcels.iter_mut().filter_map(|parcel| parcel.entry.take()));
    let published = match router.publisher(bus) {
        Ok(mut publisher) => publisher.publish(&entries).await.map_err(own_fault),
        Err(missing) => Err(Failure::permanent(ErrorCode::NoResource, missing)),
    };
    let refused = |cause| Failure::permanent(ErrorCode::InvalidParameter, cause);
    match published {
        Ok(ids) => ids.into_iter().map(|id| id.map(drop).map_err(refused)).collect(),
        Err(failure) => vec![Err(failure); parcels.len()],
    }
}
