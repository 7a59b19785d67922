//! The repositories in the Worker's bucket.

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use kerf_catalog::StoreError;
use kerf_engine::{Error, Finder, Opened, Scope, find, is_pattern};
use worker::Env;

use crate::error::ApiError;
use crate::route::RepositoryName;
use crate::store::{R2Store, repositories};
use crate::stub::Stub;

/// One request's handle on one repository: its objects, and its Digest.
pub type Handle = Opened<R2Store>;

/// Touches nothing, so the repository need not exist.
pub fn open(env: &Env, name: &RepositoryName) -> Result<Handle, ApiError> {
    let digest = Box::new(Stub::digest(env, name)?);
    Ok(Opened {
        name: name.as_str().to_owned(),
        store: R2Store::open(env, name)?,
        digest: Some(digest),
    })
}

/// The repositories that a search names.
pub struct Searched {
    opened: Vec<Handle>,
    spans: bool,
    bucket: Bucket,
}

impl Searched {
    /// Those of a name, a list or a pattern.
    pub async fn find(env: &Env, pattern: &str) -> Result<Self, ApiError> {
        let bucket = Bucket(env.clone());
        Ok(Self { opened: find(&bucket, pattern).await?, spans: is_pattern(pattern), bucket })
    }

    /// As the engine takes them. The admin token may search them all, so a subquery may name any other.
    pub fn scope(&self) -> Scope<'_, R2Store> {
        Scope::new(&self.opened, self.spans, Some(&self.bucket))
    }
}

struct Bucket(Env);

impl Finder<R2Store> for Bucket {
    fn names(&self) -> LocalBoxFuture<'_, Result<Vec<String>, Error>> {
        let names = async {
            let listed = repositories(&self.0).await.map_err(engine_error)?;
            Ok(listed.iter().map(|name| name.as_str().to_owned()).collect())
        };
        names.boxed_local()
    }

    fn open(&self, name: &str) -> Result<Handle, Error> {
        RepositoryName::parse(name).and_then(|name| open(&self.0, &name)).map_err(engine_error)
    }
}

fn engine_error(error: ApiError) -> Error {
    if error.status == 400 {
        Error::BadRequest(error.to_string())
    } else {
        StoreError::failed("repositories/", error).into()
    }
}
