//! HTTP targets, against a scripted server.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use serde_json::{Value, json};
use shiwake_fanout::ErrorCode::*;
use shiwake_fanout::remote::Remotes;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::script::{Answer, Script, answer, closed_port, status};
use crate::slot::Fate::*;
use crate::slot::Slot;

fn slot(script: &Script, path: &str, http: Value) -> Slot {
    Slot::new(&Remotes::default(), &format!("{}{path}", script.url), json!({ "http": http }))
        .unwrap()
}

#[tokio::test]
async fn a_plain_url_gets_the_event_and_has_no_rate_limit() {
    let script = Script::start([status(204)]).await;
    let slot = slot(&script, "/hook?a=b", json!({}));
    assert_eq!(slot.fate(r#"{ "n": 1.0 }"#).await, Delivered);
    let [request] = script.take();
    assert_eq!(
        (request.method().as_str(), request.uri().to_string().as_str()),
        ("POST", "/hook?a=b")
    );
    assert_eq!(request.headers()["content-type"], "application/json; charset=utf-8");
    assert_eq!(request.headers()["user-agent"], "Amazon/EventBridge/ApiDestinations");
    assert_eq!(request.body(), r#"{ "n": 1.0 }"#);
    assert_eq!(slot.target.limits().rate, None);
}

#[tokio::test]
async fn the_status_decides_on_a_retry() {
    let cases = [
        (200, Delivered),
        (299, Delivered),
        (307, Dead(ErrorFromTarget)),
        (400, Dead(ErrorFromTarget)),
        (401, Retry(NoPermissions)),
        (403, Dead(NoPermissions)),
        (404, Dead(NoResource)),
        (407, Retry(NoPermissions)),
        (409, Retry(ErrorFromTarget)),
        (429, Retry(Throttling)),
        (500, Retry(ErrorFromTarget)),
        (503, Retry(ErrorFromTarget)),
    ];
    let script =
        Script::start(cases.map(|(code, _)| answer(code, &[("location", "/b")], ""))).await;
    let slot = slot(&script, "/a", json!({}));
    for (code, fate) in cases {
        assert_eq!(slot.fate("{}").await, fate, "{code}");
        let [_only] = script.take();
    }
}

#[tokio::test]
async fn retry_after_is_seconds_or_a_date() {
    let date = |time: Timestamp| DateTimePrinter::new().timestamp_to_rfc9110_string(&time).unwrap();
    let (past, future) =
        (date(Timestamp::UNIX_EPOCH), date(Timestamp::now() + Duration::from_hours(1)));
    let values = ["7", "soon", &past, &future, "-1"];
    let script =
        Script::start(values.map(|value| answer(429, &[("retry-after", value)], ""))).await;
    let slot = slot(&script, "", json!({}));
    let wait = async || {
        let failure = slot.failure("{}").await;
        assert!(failure.is_transient);
        failure.retry_after.map(|wait| wait.as_secs())
    };
    assert_eq!([wait().await, wait().await, wait().await], [Some(7), None, Some(0)]);
    assert!(matches!(wait().await, Some(3000..=3600)));
    assert_eq!(slot.fate("{}").await, Dead(Throttling));
}

#[tokio::test]
async fn no_answer_is_retried_and_no_failure_shows_the_url() {
    let script = Script::start([answer(500, &[], "/hunter2"), None]).await;
    let reachable = slot(&script, "/hunter2", json!({"timeout_seconds": 1}));
    let (_socket, closed) = closed_port();
    let url = format!("http://me:hunter2@{closed}/hunter2?hunter2");
    let unreachable = Slot::new(&Remotes::default(), &url, json!({})).unwrap();
    for (slot, code) in
        [(&reachable, ErrorFromTarget), (&reachable, Timeout), (&unreachable, SdkClientError)]
    {
        let failure = slot.failure("{}").await;
        assert_eq!((failure.code, failure.is_transient), (code, true));
        assert!(!failure.message.contains("hunter2"), "{failure}");
    }
}

#[tokio::test]
async fn the_urls_of_a_host_share_a_connection_while_it_is_fit_for_use() {
    let answers = [
        (answer(200, &[], "read"), 1),
        (answer(200, &[("connection", "close")], ""), 1),
        (answer(200, &[], "x".repeat(1 << 20)), 2),
        (status(200), 3),
        (status(200), 3),
    ];
    let script =
        Script::start(answers.clone().map(|(answer, _)| answer).into_iter().chain([status(200)]))
            .await;
    let remotes = Remotes::default();
    let slots = ["a", "b"]
        .map(|path| Slot::new(&remotes, &format!("{}/{path}", script.url), json!({})).unwrap());
    for ((_, connections), slot) in answers.into_iter().zip(slots.iter().cycle()) {
        assert_eq!((slot.fate("{}").await, script.connections()), (Delivered, connections));
    }
    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(5)).await;
    tokio::time::resume();
    assert_eq!((slots[0].fate("{}").await, script.connections()), (Delivered, 4));
}

#[tokio::test]
async fn a_server_that_misbehaves_after_its_status_has_still_taken_the_event() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let slot =
        Slot::new(&Remotes::default(), &url, json!({"http": {"timeout_seconds": 1}})).unwrap();
    for (reply, hangs_up, fate) in [
        ("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n", true, Delivered),
        ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", true, Delivered),
        ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nlate", false, Delivered),
        ("220 not HTTP\r\n", false, Retry(SdkClientError)),
        ("", true, Retry(SdkClientError)),
    ] {
        let serve = async {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            stream.read_until(b'}', &mut Vec::new()).await.unwrap();
            stream.write_all(reply.as_bytes()).await.unwrap();
            if hangs_up {
                stream.shutdown().await.unwrap();
            }
            // The client must let go of each of these connections.
            _ = stream.read_to_end(&mut Vec::new()).await;
        };
        assert_eq!(tokio::join!(slot.fate("{}"), serve).0, fate, "{reply}");
    }
}

#[tokio::test]
async fn values_from_the_event_stay_in_their_places() {
    let script = Script::start([status(200)]).await;
    let http = json!({
        "method": "put",
        "path": ["$.user", "$.n"],
        "query": {"q": "$.user", "absent": "$.absent", "fixed": "$5"},
        "headers": {"X-User": "$.user", "X-Absent": "$.absent", "Content-Type": "text/plain"},
    });
    let slot = slot(&script, "/users/*/v*?a=*", http);
    assert_eq!(slot.fate(json!({"user": "../a?b=c&d#e %2F*", "n": 2})).await, Delivered);
    let [request] = script.take();
    let user = "..%2Fa%3Fb%3Dc%26d%23e%20%252F%2A";
    assert_eq!(request.method(), "PUT");
    assert_eq!(request.uri().to_string(), format!("/users/{user}/v2?a=*&fixed=%245&q={user}"));
    assert_eq!(request.headers()["x-user"], "../a?b=c&d#e %2F*");
    assert_eq!(request.headers()["content-type"], "text/plain");
    assert!(!request.headers().contains_key("x-absent"));

    for user in [json!(".."), json!("."), json!(""), json!(null), json!("a\r\nX-Admin: 1")] {
        assert_eq!(
            slot.fate(json!({"user": user, "n": 2})).await,
            Dead(InvalidParameter),
            "{user}"
        );
    }
    let [] = script.take();
}

#[tokio::test]
async fn the_connection_wins() {
    let script = Script::start([status(200), status(200)]).await;
    let http = json!({
        "headers": {"x-key": "$.a", "x-both": "own", "x-own": "own"},
        "query": {"both": "own", "own": "own"},
        "connection": {
            "api_key": {"name": "X-Key", "value": "secret"},
            "headers": {"X-Both": "theirs"},
            "query": {"both": "theirs"},
            "body": {"both": "\"theirs\""},
        },
    });
    let settings = json!({"http": http, "input_path": "$.detail"});
    let slot = Slot::new(&Remotes::default(), &script.url, settings).unwrap();
    assert_eq!(slot.fate(r#"{"a":"b","detail":{"b\u006fth":1,"own":1.0}}"#).await, Delivered);
    assert_eq!(slot.fate(r#"{"detail":[1]}"#).await, Delivered);
    let [object, array] = script.take();
    assert_eq!(object.uri(), "/?both=theirs&own=own");
    let all = |name| Vec::from_iter(object.headers().get_all(name));
    assert_eq!(["x-key", "x-both", "x-own"].map(all), [["secret"], ["theirs"], ["own"]]);
    assert_eq!(object.body(), r#"{"own":1.0,"both":"\"theirs\""}"#);
    assert_eq!(array.body(), "[1]");
    assert_eq!(slot.target.limits().rate.unwrap().get(), 300);
}

#[tokio::test]
async fn basic_credentials_come_from_the_connection_or_the_url() {
    let script = Script::start([status(200), status(200)]).await;
    let basic =
        json!({"connection": {"basic": {"username": "Aladdin", "password": "open sesame"}}});
    let url = script.url.replace("//", "//Aladdin:open%20sesame@");
    for slot in [slot(&script, "", basic), Slot::new(&Remotes::default(), &url, json!({})).unwrap()]
    {
        assert_eq!(slot.fate("{}").await, Delivered);
        let [request] = script.take();
        assert_eq!(request.headers()["authorization"], "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");
    }
}

fn token(token: &str, expires_in: Value) -> Answer {
    answer(200, &[], json!({"access_token": token, "expires_in": expires_in}))
}

fn oauth(api: &Script, issuer: &Script, credentials_in_body: bool) -> Slot {
    let oauth = json!({
        "endpoint": format!("{}/token", issuer.url),
        "client_id": "id",
        "client_secret": "a:b",
        "credentials_in_body": credentials_in_body,
        "body": {"scope": "read write"},
    });
    slot(api, "", json!({"connection": {"oauth": oauth}}))
}

#[tokio::test]
async fn a_token_is_shared_until_it_is_refused_or_ends() {
    let tokens = [token("a", json!(3600)), token("b", json!("0")), token("c", json!(null))];
    let issuer = Script::start(tokens).await;
    let api = Script::start([200, 200, 401, 200, 200, 200].map(status)).await;
    let slot = oauth(&api, &issuer, false);

    assert_eq!(tokio::join!(slot.fate("{}"), slot.fate("{}")), (Delivered, Delivered));
    let [request] = issuer.take();
    assert_eq!(request.headers()["authorization"], "Basic aWQ6YSUzQWI=");
    assert_eq!(request.body(), "grant_type=client_credentials&scope=read%20write");

    for fate in [Retry(NoPermissions), Delivered, Delivered, Delivered] {
        assert_eq!(slot.fate("{}").await, fate);
    }
    let sent = api.take().map(|request| request.headers()["authorization"].clone());
    assert_eq!(sent, ["a", "a", "a", "b", "c", "c"].map(|token| format!("Bearer {token}")));
}

#[tokio::test]
async fn a_failed_fetch_answers_for_all_who_wait() {
    let api = Script::start([]).await;
    let unusable = token("a\r\nb", json!(1));
    for (reply, fate) in [
        (status(503), Retry(ErrorFromTarget)),
        (status(400), Dead(ErrorFromTarget)),
        (unusable, Retry(ErrorFromTarget)),
    ] {
        let issuer = Script::start([reply]).await;
        let slot = oauth(&api, &issuer, true);
        assert_eq!(tokio::join!(slot.fate("{}"), slot.fate("{}")), (fate, fate));
        let [request] = issuer.take();
        assert!(request.body().starts_with("client_id=id&client_secret=a%3Ab&"));
        assert!(!request.headers().contains_key("authorization"));
    }
    let [] = api.take();
}

#[tokio::test]
async fn public_only_keeps_off_loopback() {
    let (_socket, closed) = closed_port();
    let slot = |url: String| Slot::new(&Remotes::default().public_only(), &url, json!({}));
    let refusal = |url| slot(url).err().unwrap().to_string();
    assert!(refusal(format!("http://localhost:{}", closed.port())).contains("plain HTTP"));
    assert!(refusal(format!("https://{closed}")).contains("loopback"));
    let by_name = slot(format!("https://localhost:{}", closed.port())).unwrap();
    assert_eq!(by_name.fate("{}").await, Dead(NoPermissions));
}
