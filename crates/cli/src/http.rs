//! The HTTP client that the edge and S3 share, and what its errors say about a request.

use std::io::ErrorKind;
use std::time::Duration;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Error, Timeout};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Above the number of reads in a search's wave, so that the next wave needs no handshake.
const IDLE_CONNECTIONS: usize = 32;

/// A client that never repeats a request, and gives up on a server that is silent for this long.
pub fn agent(silence: Duration) -> Agent {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    use_built_in_lookups();
    let config = Agent::config_builder()
        .user_agent(concat!("kerf/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        // Credentials and logs go to the address that was given, and to no other.
        .max_redirects(0)
        .max_idle_connections(IDLE_CONNECTIONS)
        .max_idle_connections_per_host(IDLE_CONNECTIONS)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(Some(silence))
        .timeout_per_write(Some(silence));
    Agent::with_parts(config.build(), DefaultConnector::new(), Lookup)
}

/// A static program can crash in the system's plug-ins for looking up hosts, which are built for its own C library.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
#[expect(unsafe_code, reason = "only the C library can be told")]
fn use_built_in_lookups() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: both are C strings that live for ever, and no client exists yet that could be looking a host up.
    ONCE.call_once(|| unsafe {
        __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
    });
}

/// The server certainly saw nothing of the request.
pub fn was_never_sent(error: &Error) -> bool {
    match error {
        Error::Io(error) => error.kind() == ErrorKind::ConnectionRefused,
        Error::Timeout(phase) => matches!(phase, Timeout::Resolve | Timeout::Connect),
        _ => matches!(error, Error::HostNotFound | Error::ConnectionFailed),
    }
}

/// A server took the connection, and then dropped it or fell silent.
pub fn was_interrupted(error: &Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        Error::Io(error) => {
            matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
        }
        Error::Timeout(_) => !was_never_sent(error),
        _ => false,
    }
}

/// The system's resolver. Its own errors have no kind, so they would pass for a broken connection.
#[derive(Debug)]
struct Lookup;

impl Resolver for Lookup {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        DefaultResolver::default().resolve(uri, config, timeout).map_err(|error| match error {
            Error::Io(_) => Error::HostNotFound,
            other => other,
        })
    }
}
