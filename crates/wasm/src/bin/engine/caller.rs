//! The caller's own code, which a task asks JavaScript to run.

use async_trait::async_trait;
use ctxscope_bridge::from_js;
use ctxscope_budget::{Store, Summarizer, SummaryRequest, TrimItem, Trimmers};
use ctxscope_core::Result;
use ctxscope_wasm::task::ask;
use serde::Deserialize;

pub struct Caller;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Summary {
    Text(String),
    Failed(String),
}

#[async_trait(?Send)]
impl Summarizer for Caller {
    async fn summarize(&self, request: SummaryRequest) -> std::result::Result<String, String> {
        match from_js(ask("summarize", request).await) {
            Ok(Summary::Text(text)) => Ok(text),
            Ok(Summary::Failed(cause)) => Err(cause),
            Err(_) => Err("it did not return a string.".into()),
        }
    }
}

#[async_trait(?Send)]
impl Trimmers for Caller {
    async fn trim(&self, row: usize, items: Vec<TrimItem>, budget: i64) -> Result<Vec<usize>> {
        from_js(ask("trim", (row, items, budget)).await)
    }
}

pub struct CallersStore {
    pub is_volatile: bool,
}

#[async_trait(?Send)]
impl Store for CallersStore {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        Ok(ask("get", key).await.as_string())
    }

    async fn set_all(&self, entries: Vec<(String, String)>) -> Result<()> {
        ask("setAll", entries).await;
        Ok(())
    }

    fn is_volatile(&self) -> bool {
        self.is_volatile
    }
}
