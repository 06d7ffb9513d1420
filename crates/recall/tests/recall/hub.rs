//! A model's files, from a stand-in for the hub into a cache in memory.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use async_trait::async_trait;
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_fixtures::block_on;
use ctxscope_recall::{Hub, HubModel, ModelCache, Platform};
use http::Request;
use serde_json::json;

use crate::network::{Network, response};

const ID: &str = "some/model";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const FIRST: &str = "model-00001-of-00002.safetensors";
const SECOND: &str = "model-00002-of-00002.safetensors";

/// It has a model of two shards, whose index also names a file outside the model's folder.
fn network() -> Network {
    let index = json!({"weight_map": {"a": FIRST, "b": SECOND, "c": SECOND, "d": "../model.safetensors"}});
    let files = BTreeMap::from([
        ("config.json", "{}".to_owned()),
        ("tokenizer.json", "t".repeat(5)),
        ("model.safetensors.index.json", index.to_string()),
        (FIRST, "1".repeat(300)),
        (SECOND, "2".repeat(40)),
    ]);
    Network::new(move |request, _| {
        let path = request.uri().path();
        match files.get(path.rsplit('/').next().unwrap()).filter(|_| path.starts_with("/some/model/resolve/"))
        {
            Some(text) => {
                response(200, &[("x-repo-commit", COMMIT), ("content-length", &text.len().to_string())], text)
            }
            None => response(404, &[], ""),
        }
    })
}

fn hub(network: &Network) -> Hub<'_> {
    Hub { url: "https://hub.invalid/".into(), token: None, platform: network }
}

struct Memory<'a> {
    network: &'a Network,
    files: RefCell<BTreeMap<String, String>>,
    /// How the next download of the second shard fails.
    fault: Cell<Option<ErrorCode>>,
}

impl<'a> Memory<'a> {
    fn new(network: &'a Network, fault: Option<ErrorCode>) -> Self {
        Self { network, files: RefCell::default(), fault: Cell::new(fault) }
    }
}

#[async_trait(?Send)]
impl ModelCache for Memory<'_> {
    async fn has(&self, name: &str) -> Result<bool> {
        Ok(self.files.borrow().contains_key(name))
    }

    async fn text(&self, name: &str) -> Result<Option<String>> {
        Ok(self.files.borrow().get(name).cloned())
    }

    async fn put_text(&self, name: &str, text: &str) -> Result<()> {
        self.files.borrow_mut().insert(name.into(), text.into());
        Ok(())
    }

    async fn download(&self, name: &str, request: Request<String>, received: &dyn Fn(usize)) -> Result<()> {
        if name == SECOND
            && let Some(code) = self.fault.take()
        {
            return Err(Error::new(code, "cut"));
        }
        let text = self.network.send(request).await.unwrap().into_body();
        received(text.len());
        self.put_text(name, &text).await
    }
}

#[test]
fn a_download_that_breaks_off_is_finished_later_from_the_same_revision() {
    let network = network();
    let (hub, cache) = (hub(&network), Memory::new(&network, Some(ErrorCode::Unreadable)));
    let find = || block_on(HubModel::find(ID, &hub, &cache)).unwrap();
    assert_eq!(find().names().collect::<Vec<_>>(), [FIRST, SECOND, "tokenizer.json"]);
    assert_eq!(find().missing_bytes(), 345);
    assert!(cache.files.borrow().is_empty());
    assert!(block_on(find().download(&|_, _| {})).unwrap_err().message.contains("interrupted (cut)"));

    network.requests.take();
    let (model, share) = (find(), Cell::new(None));
    assert_eq!((model.missing_bytes(), model.revision().as_deref()), (40, Some(COMMIT)));
    block_on(model.download(&|_, done| share.set(done))).unwrap();
    assert_eq!((share.get(), find().missing_bytes()), (Some(1.0), 0));
    let asked: Vec<String> =
        network.requests.take().iter().map(|request| request.uri().to_string()).collect();
    assert_eq!(asked, [format!("https://hub.invalid/{ID}/resolve/{COMMIT}/{SECOND}")]);
}

#[test]
fn a_full_disk_is_named() {
    let network = network();
    let (hub, cache) = (hub(&network), Memory::new(&network, Some(ErrorCode::TooLarge)));
    let model = block_on(HubModel::find(ID, &hub, &cache)).unwrap();
    assert!(block_on(model.download(&|_, _| {})).unwrap_err().message.contains("no room to store it"));
}

#[test]
fn a_manifest_of_the_first_version_is_read_without_the_network() {
    let network = network();
    let (hub, cache) = (hub(&network), Memory::new(&network, None));
    let manifest =
        r#"{"version":1,"revision":null,"config":"{}","sizes":{"tokenizer.json":5,"model.safetensors":9}}"#;
    cache.files.replace(
        [("ctxscope-manifest.json".into(), manifest.into()), ("tokenizer.json".into(), "t".into())].into(),
    );
    let model = block_on(HubModel::find(ID, &hub, &cache)).unwrap();
    assert_eq!((model.config(), model.revision(), model.missing_bytes()), ("{}", None, 9));
    assert!(network.requests.borrow().is_empty());
}

#[test]
fn a_wrong_id_is_refused_with_the_reason() {
    let network = network();
    let (hub, cache) = (hub(&network), Memory::new(&network, None));
    for (id, reason) in
        [("other/model", "The hub answered 404 for other/model"), ("../model", "nor a hub ID")]
    {
        assert!(
            block_on(HubModel::find(id, &hub, &cache)).is_err_and(|error| error.message.contains(reason)),
            "{id}"
        );
    }
}
