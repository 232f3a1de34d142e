//! How a server and a client settle on a version.

use a2akit_core::Binding::*;
use a2akit_core::*;

const OLD: Version = Version::V0_3;
const NEW: Version = Version::V1_0;

fn context(spoken: Version, header: Option<&str>, uri: &str) -> CallContext {
    let request = http::Request::get(uri);
    let request = header.into_iter().fold(request, |it, value| it.header("A2A-Version", value));
    CallContext::from_request(request.body(()).unwrap().into_parts().0, JsonRpc, spoken)
}

#[test]
fn a_server_serves_the_version_that_is_spoken_and_asked_for() {
    for (spoken, header, uri, served) in [
        (NEW, None, "/", true),
        (OLD, None, "/", true),
        (NEW, Some(""), "/", true),
        (NEW, Some("1.0"), "/", true),
        (NEW, Some("1.0.1"), "/", true),
        (OLD, Some("0.3.0"), "/", true),
        (NEW, None, "/?A2A-Version=1.0", true),
        (NEW, None, "/?A2A-Version=99.0", false),
        (NEW, Some("99.0"), "/", false),
        (NEW, Some("latest"), "/", false),
        (NEW, Some("0.3"), "/", false),
        (OLD, Some("1.0"), "/", false),
    ] {
        match VersionPolicy::default().negotiate(&context(spoken, header, uri)) {
            Ok(version) => assert!(served && version == spoken, "{header:?} {uri}"),
            Err(error) => {
                assert!(!served, "{error}");
                assert_eq!(error.kind(), ErrorKind::VersionNotSupported);
                assert!(error.message().ends_with("serves 1.0, 0.3"), "{error}");
            }
        }
    }
}

#[test]
fn a_policy_can_be_strict_or_serve_one_version() {
    let serves = |policy: &VersionPolicy| {
        [NEW, OLD].map(|spoken| policy.negotiate(&context(spoken, None, "/")).is_ok())
    };
    let mut policy = VersionPolicy::default();
    policy.strict = true;
    assert_eq!(serves(&policy), [false, true]);
    (policy.strict, policy.served) = (false, vec![NEW]);
    assert_eq!(serves(&policy), [true, false]);
}

#[test]
fn a_client_takes_the_first_interface_at_the_highest_version() {
    let mut card = AgentCard::new("a", "b");
    card.supported_interfaces = [("a", JsonRpc, OLD), ("b", Rest, NEW), ("c", JsonRpc, NEW)]
        .map(|(url, binding, version)| AgentInterface::new(url, binding, version))
        .into();
    let pick = |bindings: &[Binding], versions: &[Version]| {
        select_interface(&card, bindings, versions).map(|it| &*it.url).map_err(|error| error.kind())
    };
    assert_eq!(pick(Binding::ALL, Version::ALL), Ok("b"));
    assert_eq!(pick(&[JsonRpc], Version::ALL), Ok("c"));
    assert_eq!(pick(Binding::ALL, &[OLD]), Ok("a"));
    assert_eq!(pick(&[Rest], &[OLD]), Err(ErrorKind::VersionNotSupported));
    assert_eq!(pick(&[Grpc], Version::ALL), Err(ErrorKind::UnsupportedOperation));
}
