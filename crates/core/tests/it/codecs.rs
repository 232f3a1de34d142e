//! How a JSON codec is chosen for a request.

use a2akit_core::codec::{self, Codec, V1};
use a2akit_core::{Operation, Version};

#[test]
fn every_version_has_a_codec_on_both_bindings() {
    for codecs in [codec::for_json_rpc(), codec::for_rest(false), codec::for_rest(true)] {
        assert_eq!(Vec::from_iter(codecs.iter().map(|it| it.version())), Version::ALL);
    }
}

#[test]
fn versions_that_share_a_name_are_told_apart_by_the_version_asked_for() {
    let next: Codec = Box::leak(Box::new(V1("1.1".parse().unwrap())));
    let codecs = [&[next], codec::for_json_rpc()].concat();
    for (name, asked, spoken) in [
        ("GetTask", "1.1", "1.1"),
        ("GetTask", "1.0", "1.0"),
        ("GetTask", "", "1.0"),
        ("GetTask", "0.3", "1.0"),
        ("tasks/get", "1.1", "0.3"),
        ("tasks/get", "", "0.3"),
    ] {
        let (codec, operation) =
            codec::choose_by_method(&codecs, name, asked.parse().ok()).unwrap();
        assert_eq!(codec.version().to_string(), spoken, "{name} with {asked:?}");
        assert_eq!(operation, Operation::GetTask);
    }
    assert!(codec::choose_by_method(&codecs, "Dance", None).is_none());
}
