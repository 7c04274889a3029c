//! The parsers of ARNs and of targets' addresses never panic, and let no text choose a host.

#![no_main]

use libfuzzer_sys::fuzz_target;
use shiwake_config::{ArnParts, local_bus};
use shiwake_fanout::remote::{Address, label};

const PASSWORD: &str = "hunter2";

fuzz_target!(|text: &str| {
    if let Some(ArnParts { partition, service, region, account, resource }) = ArnParts::of(text) {
        let whole = ["arn", partition, service, region, account, resource].join(":");
        assert!(whole.strip_prefix(text).unwrap().bytes().all(|missing| missing == b':'));
        let name = resource.strip_prefix("event-bus/").filter(|_| service == "events");
        assert_eq!(local_bus(text, account, region), name);
        assert_eq!(local_bus(text, &format!("{account}0"), region), None);
    }
    match Address::parse(text) {
        Ok(Address::Aws(arn)) => {
            let url = arn.queue_url();
            let labels = url.split('/').nth(2).unwrap().split('.');
            assert_eq!(labels.skip(2).take(2).collect::<Vec<_>>(), ["amazonaws", "com"]);
        }
        Ok(Address::Kafka { brokers, topic }) => {
            assert_eq!(text["kafka://".len()..], format!("{brokers}/{topic}"));
        }
        Ok(Address::File(path)) => assert_eq!(Address::file(text), Some(path)),
        Ok(_) => {}
        Err(error) => assert!(!error.cause().contains(char::is_control)),
    }
    for scheme in ["https", "kafka"] {
        let shown = label(&format!("{scheme}://user:{PASSWORD}@{text}"));
        assert!(!shown.contains(&format!("user:{PASSWORD}")), "{shown}");
    }
});
