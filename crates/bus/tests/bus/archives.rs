//! Archives: retention, damage, and what a replay makes of an event.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use shiwake_bus::config::{ALL_EVENTS, Config, Rule};
use shiwake_bus::fanout::{Clock, Event, EventId, Message, Outcomes, SlotName, Target};
use shiwake_bus::{Archive, Router};

use crate::Inbox;

const ID: EventId = EventId(7);

async fn keep(archive: &Archive, text: &str) {
    let event = Event::new(text.as_bytes(), EventId(0), Timestamp::UNIX_EPOCH);
    let outcomes = archive.send(&[Message::new(event, SlotName::default(), None)]).await;
    assert_eq!(outcomes, Outcomes::Delivered);
}

fn all(archive: &Archive) -> io::Result<Vec<String>> {
    let blocks = archive.select(Timestamp::MIN..Timestamp::MAX)?.collect::<io::Result<Vec<_>>>()?;
    Ok(blocks.concat().iter().map(|(_, text)| String::from_utf8_lossy(text).into()).collect())
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder.join(format!("archives/{ID}"))).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test]
async fn retention_goes_by_when_an_event_was_archived_and_frees_the_disk() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::manual(Timestamp::UNIX_EPOCH));
    let router =
        Router::on_disk(folder.path()).clock(clock.clone()).open(Config::default()).unwrap();
    let archive = router.archive(ID).unwrap();
    let old_news = r#"{"time":"1960-01-01T00:00:30Z"}"#;
    keep(&archive, r#"{"n":1}"#).await;
    clock.advance(Duration::from_hours(2));
    keep(&archive, old_news).await;
    assert_eq!(all(&archive).unwrap(), [old_news, r#"{"n":1}"#]);

    archive.expire(clock.now()).unwrap();
    assert_eq!(all(&archive).unwrap(), [old_news]);
    let [file] = &files(folder.path())[..] else { panic!("one segment should be left") };
    assert_eq!(router.stored_bytes(), file.metadata().unwrap().len());
}

#[tokio::test]
async fn half_a_block_is_passed_over_and_damage_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let router = Router::on_disk(folder.path()).open(Config::default()).unwrap();
    keep(&router.archive(ID).unwrap(), r#"{"n":1}"#).await;
    let first = files(folder.path()).remove(0);
    let block = fs::read(&first).unwrap();
    File::options().append(true).open(first).unwrap().write_all(&block[..40]).unwrap();

    let archive = router.archive(ID).unwrap();
    let sealed = files(folder.path()).remove(0);
    keep(&archive, r#"{"n":2}"#).await;
    assert_eq!(all(&archive).unwrap(), [r#"{"n":1}"#, r#"{"n":2}"#]);
    assert_eq!(archive.size().events, 2);

    fs::write(sealed, [&block[..block.len() - 1], b"]"].concat()).unwrap();
    assert!(all(&archive).unwrap_err().to_string().ends_with(".log: byte 0 is damaged"));
}

#[tokio::test]
async fn any_object_can_be_replayed() {
    let (mut config, inbox) = (Config::default(), Inbox::default());
    config.push(Rule::new("all", ALL_EVENTS).to("app:inbox"));
    let router = Router::in_memory().target("inbox", inbox.target()).open(config).unwrap();
    let cases = [
        ("{ }", r#"{"replay-name":"p" }"#),
        (r#" {"a":{"id":1}}"#, r#" {"replay-name":"p","a":{"id":1}}"#),
        (r#"{"region":"r","id":[1]}"#, r#"{"region":"r","replay-name":"p","id":"ID"}"#),
    ];
    let mut publisher = router.publisher("default").unwrap();
    for (event, expected) in cases {
        let id = publisher.replay(&[event], "p", &[]).await.unwrap().remove(0).unwrap();
        router.drain().await;
        assert_eq!(inbox.take(), [expected.replace("ID", &id.to_string())]);
    }
}
