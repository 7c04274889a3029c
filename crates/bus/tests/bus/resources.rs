//! The tables of resources.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use shiwake_bus::{Batch, Durability, Resources};

#[test]
fn both_forms_agree_with_a_map_and_the_disk_keeps_it() {
    let folder = tempfile::tempdir().unwrap();
    let stores = [Resources::on_disk(folder.path()).unwrap(), Resources::in_memory()];
    let mut model = BTreeMap::new();
    let mut random = fastrand::Rng::with_seed(5);
    let word = |random: &mut fastrand::Rng| -> String {
        (0..random.usize(..4)).map(|_| random.choice(['a', 'b', '/', 'é']).unwrap()).collect()
    };
    for step in 0..1000 {
        let table = random.choice(["a", "ab"]).unwrap();
        let (put, deleted) = (word(&mut random), word(&mut random));
        model.insert((table, put.clone()), step.to_string().into_bytes());
        model.remove(&(table, deleted.clone()));
        let (prefix, after) = (word(&mut random), random.bool().then(|| word(&mut random)));
        let is_listed = |key: &String| key.starts_with(&prefix) && Some(key) > after.as_ref();
        let expected = model.iter().filter(|((of, key), _)| *of == table && is_listed(key));
        let expected =
            Vec::from_iter(expected.map(|((_, key), value)| (key.clone(), value.clone())));
        for store in &stores {
            let mut batch = Batch::default();
            batch.put(table, &put, step.to_string()).delete(table, &deleted);
            store.write(batch, Durability::Written).unwrap();
            let listed = store.scan(table, &prefix, after.as_deref()).map(Result::unwrap);
            assert_eq!(Vec::from_iter(listed), expected);
        }
    }
    assert_eq!(Resources::on_disk(folder.path()).err().unwrap().kind(), ErrorKind::ResourceBusy);
    drop(stores);
    let reopened = Resources::on_disk(folder.path()).unwrap();
    for ((table, key), value) in model {
        assert_eq!(reopened.get(table, &key).unwrap(), Some(value));
    }
}

#[test]
fn a_huge_key_is_refused_with_its_whole_batch() {
    let folder = tempfile::tempdir().unwrap();
    let (store, huge) = (Resources::on_disk(folder.path()).unwrap(), "k".repeat(100_000));
    let mut batch = Batch::default();
    batch.put("t", "small", "1").put("t", &huge, "2");
    assert_eq!(store.write(batch, Durability::Synced).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(store.get("t", &huge).unwrap(), None);
    assert_eq!(store.scan("t", &huge, None).count() + store.scan("t", "", None).count(), 0);
}
