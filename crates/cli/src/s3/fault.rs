//! Why a request to S3 failed, and what the user can do about it.

use std::error::Error;
use std::fmt;

use serde::Deserialize;
use ureq::http::Response;

#[derive(Debug, Clone)]
pub enum Fault {
    /// The server answered with an error. `region` is the bucket's, if it said.
    Refused { status: u16, code: String, message: String, region: Option<String> },
    /// No whole reply came.
    Unanswered { host: String, reason: String, was_reached: bool },
    /// The request could not be made, or its reply makes no sense.
    Other(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ErrorBody {
    code: String,
    message: String,
}

impl Fault {
    pub fn of_reply(reply: &Response<Vec<u8>>) -> Self {
        let ErrorBody { code, message } =
            quick_xml::de::from_reader(&reply.body()[..]).unwrap_or_default();
        let region = reply.headers().get("x-amz-bucket-region").and_then(|it| it.to_str().ok());
        Self::Refused {
            status: reply.status().as_u16(),
            code,
            message,
            region: region.map(Into::into),
        }
    }

    pub fn of_connection(host: String, error: &ureq::Error) -> Self {
        let was_reached = crate::http::was_interrupted(error);
        Self::Unanswered { host, reason: error.to_string(), was_reached }
    }

    /// The HTTP status and S3's error code, if the server answered.
    pub fn refusal(&self) -> Option<(u16, &str)> {
        match self {
            Self::Refused { status, code, .. } => Some((*status, code)),
            _ => None,
        }
    }

    /// Another 404 means a missing bucket or a wrong endpoint, which must not pass for no data.
    pub fn is_missing_key(&self) -> bool {
        self.refusal() == Some((404, "NoSuchKey"))
    }

    pub fn is_failed_condition(&self) -> bool {
        matches!(self.refusal(), Some((304 | 412, _)))
    }

    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Unanswered { .. })
            || matches!(
                self.refusal(),
                Some((408 | 409 | 429 | 500 | 502.., _) | (400, "RequestTimeout"))
            )
    }
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        let fault = causes.find_map(|cause| cause.downcast_ref::<Self>());
        fault.cloned().unwrap_or_else(|| Self::Other(error.to_string()))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused { status, code, message, region } => {
                let (cause, step) = explain(*status, code, message, region.as_deref());
                write!(formatter, "{cause} ({}). {step}", format!("{status} {code}").trim_end())
            }
            Self::Unanswered { host, reason, .. } => write!(
                formatter,
                "no answer from {host} ({reason}). Check AWS_ENDPOINT_URL, AWS_REGION and the network."
            ),
            Self::Other(reason) => formatter.write_str(reason),
        }
    }
}

impl Error for Fault {}

/// The cause and the next step. What a server says about credentials may quote them, so is not used.
fn explain<'a>(
    status: u16,
    code: &str,
    message: &'a str,
    region: Option<&str>,
) -> (&'a str, String) {
    let (cause, step) = match (status, code) {
        (_, "NoSuchBucket") => {
            ("the bucket does not exist", "Create it, or check its name and AWS_ENDPOINT_URL.")
        }
        (_, "RequestTimeTooSkewed") => ("this machine's clock is wrong", "Set it."),
        (300..=399, _) | (_, "AuthorizationHeaderMalformed" | "InvalidRegionName") => {
            let step = format!("Set AWS_REGION to {}.", region.unwrap_or("the bucket's region"));
            return ("the bucket is in another region or at another address", step);
        }
        (_, "AccessDenied") => (
            "access was denied",
            "The credentials need s3:GetObject and s3:ListBucket, and to write, s3:PutObject and s3:DeleteObject.",
        ),
        (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken" | "InvalidTokenId") => (
            "the credentials were refused",
            "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN.",
        ),
        (501, _) => ("the server lacks a feature of S3", "Use one that has conditional writes."),
        (429 | 500.., "") => ("the server failed", "Try again later."),
        (429 | 500.., _) => (message.trim_end_matches('.'), "Try again later."),
        (_, "") => ("the reply is not S3's", "Check AWS_ENDPOINT_URL."),
        _ => (message.trim_end_matches('.'), "Check REPO and the AWS_* variables."),
    };
    (cause, step.into())
}
