use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use shiwake_bus::config::Config;
use shiwake_bus::fanout::EventId;
use shiwake_bus::{Error, Router};

use crate::{Inbox, config, down, eventually, letters};

fn rules(to: &str) -> Config {
    config(&format!("- {{name: all, all_events: true, targets: [{{id: t, to: '{to}'}}]}}"))
}

fn event(number: usize) -> String {
    format!(r#"{{"n":{number}}}"#)
}

fn segments(folder: &Path) -> Vec<PathBuf> {
    let list = |path: PathBuf| {
        fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let files = list(folder.join("lanes")).flat_map(list);
    files.filter(|path| path.extension().is_some_and(|extension| extension == "log")).collect()
}

/// Leaves three records, of one event each, in one segment of the backlog.
async fn leave_backlog(folder: &Path) -> PathBuf {
    let router = Router::on_disk(folder).target("down", down()).open(rules("app:down")).unwrap();
    let mut publisher = router.publisher("default").unwrap();
    for number in 0..3 {
        publisher.ingest(&[event(number)]).await.unwrap();
        eventually(|| router.fanout().destinations()[0].status().retried > number as u64).await;
    }
    router.close().await.unwrap();
    assert!(matches!(publisher.ingest(&["{}"]).await, Err(Error::Closed)));
    let [segment] = &segments(folder)[..] else { panic!("{:?}", segments(folder)) };
    segment.clone()
}

/// What a new run delivers, and the dead letters after it.
async fn resume(folder: &Path, rules: Config) -> (Vec<String>, Vec<String>) {
    let inbox = Inbox::default();
    let router = Router::on_disk(folder).target("inbox", inbox.target()).open(rules).unwrap();
    router.drain().await;
    router.close().await.unwrap();
    assert_eq!(segments(folder), Vec::<std::path::PathBuf>::new());
    (inbox.take(), letters(router.dead_letters()))
}

#[tokio::test]
async fn the_backlog_goes_where_its_target_points_now_and_only_once() {
    let folder = tempfile::tempdir().unwrap();
    leave_backlog(folder.path()).await;
    assert_eq!(
        resume(folder.path(), rules("app:inbox")).await,
        ((0..3).map(event).collect(), vec![])
    );
    assert_eq!(resume(folder.path(), rules("app:inbox")).await, (vec![], vec![]));
}

#[tokio::test]
async fn the_backlog_of_a_removed_target_becomes_dead_letters() {
    let folder = tempfile::tempdir().unwrap();
    leave_backlog(folder.path()).await;
    let expected = (0..3).map(|number| format!("NO_RESOURCE all {}", event(number))).collect();
    assert_eq!(resume(folder.path(), Config::default()).await, (vec![], expected));
}

#[tokio::test]
async fn a_segment_cut_anywhere_gives_its_whole_records() {
    let folder = tempfile::tempdir().unwrap();
    let segment = leave_backlog(folder.path()).await;
    let bytes = fs::read(&segment).unwrap();
    for size in (1..bytes.len()).step_by(7) {
        fs::create_dir_all(segment.parent().unwrap()).unwrap();
        fs::write(&segment, &bytes[..size]).unwrap();
        let whole = (0..size * 3 / bytes.len()).map(event).collect();
        assert_eq!(resume(folder.path(), rules("app:inbox")).await, (whole, vec![]), "{size}");
    }
}

#[tokio::test]
async fn damage_is_reported_and_the_file_is_kept() {
    // In the second record's body, and in its head, which hides where the third starts.
    for (offset, survivors) in [(40, vec![0, 2]), (3, vec![0])] {
        let folder = tempfile::tempdir().unwrap();
        let segment = leave_backlog(folder.path()).await;
        let mut bytes = fs::read(&segment).unwrap();
        let at = bytes.len() / 3 + offset;
        bytes[at] ^= 1;
        fs::write(&segment, &bytes).unwrap();

        let (delivered, letters) = resume(folder.path(), rules("app:inbox")).await;
        assert_eq!(delivered, Vec::from_iter(survivors.into_iter().map(event)));
        assert!(letters.len() == 1 && letters[0].contains("are damaged"), "{letters:?}");
        assert_eq!(fs::read(segment.with_extension("damaged")).unwrap(), bytes);
    }
}

#[tokio::test]
async fn the_journal_gives_its_space_back_while_running() {
    let (folder, inbox) = (tempfile::tempdir().unwrap(), Inbox::default());
    let router = Router::on_disk(folder.path())
        .target("inbox", inbox.target())
        .open(rules("app:inbox"))
        .unwrap();
    let mut publisher = router.publisher("default").unwrap();
    for round in 0..2 {
        publisher.ingest(&[event(round)]).await.unwrap();
        eventually(|| segments(folder.path()).is_empty()).await;
        assert_eq!(inbox.take(), [event(round)]);
    }
}

#[tokio::test]
async fn a_folder_serves_one_router_of_one_format() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("data");
    let open = |is_lazy| Router::on_disk(&folder).lazy_folder(is_lazy).open(Config::default());
    open(true).unwrap().close().await.unwrap();
    assert!(!folder.exists());

    let first = open(false).unwrap();
    assert!(
        matches!(open(true), Err(Error::Storage(error)) if error.kind() == ErrorKind::ResourceBusy)
    );
    first.close().await.unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder.metadata().unwrap()) & 0o777, 0o700);

    fs::write(folder.join("format"), "shiwake data 2\n").unwrap();
    let error = open(false).map(drop).unwrap_err().to_string();
    assert!(
        error.ends_with(
            r#"its format is "shiwake data 2", and this program reads "shiwake data 1""#
        ),
        "{error}"
    );
}

#[tokio::test]
async fn a_call_of_many_pieces_arrives_whole_and_in_order() {
    let (folder, inbox) = (tempfile::tempdir().unwrap(), Inbox::default());
    let events: Vec<_> = (0..100_000).map(event).collect();
    for builder in [Router::on_disk(folder.path()), Router::in_memory()] {
        let router = builder.target("inbox", inbox.target()).open(rules("app:inbox")).unwrap();
        let results = router.publisher("default").unwrap().ingest(&events).await.unwrap();
        router.drain().await;
        assert!(results.len() == events.len() && inbox.take() == events);
    }
}

#[tokio::test]
async fn a_file_with_an_absurd_number_in_its_name_is_refused() {
    let (archive, lane) = (format!("archives/{}", EventId(1)), format!("lanes/{:032x}-0", 1));
    for name in [
        format!("{archive}/{}.open", u64::MAX),
        format!("{archive}/-1_1_0_0_0.log"),
        format!("{archive}/1_-1_0_0_0.log"),
        format!("{lane}/{}.log", u64::MAX),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "text").unwrap();
        let router = Router::on_disk(folder.path()).open(Config::default());
        let error = router.and_then(|router| router.archive(EventId(1))).map(drop).unwrap_err();
        let expected = format!("{}: a number in its name is out of range", path.display());
        assert_eq!(error.to_string(), expected);
    }
}
