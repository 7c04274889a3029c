//! The server's parsers of `Authorization` and `Host` never panic, and give back what a client put in.

#![no_main]

// From source, as the server would bring TLS and all of AWS's clients to build.
#[path = "../../crates/server/src/door/headers.rs"]
mod headers;

use std::net::Ipv6Addr;

use headers::{Authorization, host_of};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|text: &str| {
    if let Ok(found) = Authorization::parse(text) {
        assert!(text.contains(&format!("Credential={}/", found.key_id)));
        assert!(text.contains(&format!("/{}/{}/aws4_request", found.region, found.service)));
        assert!(text.contains(&format!("Signature={}", found.signature)));
    }
    assert!(text.contains(host_of(text)));

    let words = Vec::from_iter(text.split(|c: char| !c.is_ascii_graphic() || ",/;".contains(c)));
    if let [key_id, region, service, signature, unsigned, ref signed @ .., _] = words[..] {
        let mut parameters = [
            format!("Credential={key_id}/20270101/{region}/{service}/aws4_request"),
            format!("SignedHeaders={}", [&["host"], signed].concat().join(";")),
            format!("Signature={signature}"),
        ];
        parameters.rotate_left(words.len() % 3);
        let header = format!("AWS4-HMAC-SHA256 {}", parameters.join([",", ", "][text.len() % 2]));
        let found = Authorization::parse(&header).unwrap();
        let parts = [found.key_id, found.region, found.service, found.signature];
        assert_eq!(parts, [key_id, region, service, signature]);
        assert!(signed.iter().all(|name| found.covers(name)));
        assert_eq!(found.covers(unsigned), unsigned == "host" || signed.contains(&unsigned));
    }

    let address = text.as_bytes().first_chunk::<16>().map(|bytes| Ipv6Addr::from(*bytes));
    for port in ["", ":4010"] {
        if !text.contains([':', '[']) {
            assert_eq!(host_of(&format!("{text}{port}")), text);
        }
        if let Some(address) = address {
            assert_eq!(host_of(&format!("[{address}]{port}")).parse(), Ok(address));
        }
    }
});
