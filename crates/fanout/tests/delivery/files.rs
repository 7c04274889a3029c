use std::fs;

use jiff::Timestamp;
use shiwake_fanout::*;

async fn write(target: &FileTarget, payloads: &[&str]) -> Outcomes {
    let events =
        payloads.iter().map(|text| Event::new(text.as_bytes(), EventId(0), Timestamp::MIN));
    let batch: Vec<_> =
        events.map(|event| Message::new(event, SlotName::default(), None)).collect();
    target.send(&batch).await
}

#[tokio::test]
async fn each_payload_is_one_line_even_after_a_line_was_cut_short() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/out.jsonl");
    assert_eq!(
        write(&FileTarget::new(&path), &["{\r\n  \"a\": \"b c\"\r\n}", "{}"]).await,
        Outcomes::Delivered
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), "{\"a\": \"b c\"}\n{}\n");

    fs::write(&path, "{\"cut").unwrap();
    write(&FileTarget::new(&path), &["\"text\"\n\"template\""]).await;
    assert_eq!(fs::read_to_string(&path).unwrap(), "{\"cut\n\"text\"\n\"template\"\n");
}

#[tokio::test]
async fn a_path_that_cannot_be_a_file_fails_for_good() {
    let folder = tempfile::tempdir().unwrap();
    let Outcomes::Failed(failure) = write(&FileTarget::new(folder.path()), &["{}"]).await else {
        panic!("a folder took a message")
    };
    assert!(!failure.is_transient);
}

#[tokio::test]
async fn a_file_that_is_rotated_away_is_made_anew() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["old", "new"].map(|name| folder.path().join(name));
    let target = FileTarget::new(new.join("out"));
    write(&target, &["1"]).await;
    fs::rename(&new, &old).unwrap();
    write(&target, &["2"]).await;
    assert_eq!([old, new].map(|at| fs::read_to_string(at.join("out")).unwrap()), ["1\n", "2\n"]);
}
