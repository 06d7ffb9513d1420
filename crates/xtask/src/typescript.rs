//! Writes the TypeScript declarations of the core's public types, and the labels that the CLI shares with the page.

use std::any::TypeId;
use std::collections::{BTreeMap, HashSet};

use ctxscope_core::budget::{
    Observation, Obstacle, Policy, Slots, SummaryRequest, Thresholds, TrimItem, WindowOptions,
};
use ctxscope_core::cache::{Cause, Diff, Evidence};
use ctxscope_core::replay::Replay;
use ctxscope_core::report::{
    BlockText, CallDetail, Compared, FolderReport, Removal, Report, RunOrder, Search, TotalsReport,
};
use ctxscope_core::{Basis, Bucket, ConfigFile, ErrorCode, RequestCount};
use ctxscope_window::FitReport;
use serde_json::{Map, json};
use ts_rs::{Config, TS, TypeVisitor};

struct Declarations {
    config: Config,
    seen: HashSet<TypeId>,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_some() && self.seen.insert(TypeId::of::<T>()) {
            let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            self.by_name.insert(T::ident(&self.config), declaration);
            T::visit_dependencies(self);
        }
    }
}

pub fn types() -> String {
    let config = Config::new().with_large_int("number");
    let mut declarations = Declarations { config, seen: HashSet::new(), by_name: BTreeMap::new() };
    declarations.visit::<Report>();
    declarations.visit::<TotalsReport>();
    declarations.visit::<FolderReport>();
    declarations.visit::<RunOrder>();
    declarations.visit::<Compared>();
    declarations.visit::<Search>();
    declarations.visit::<CallDetail>();
    declarations.visit::<BlockText>();
    declarations.visit::<RequestCount>();
    declarations.visit::<ErrorCode>();
    declarations.visit::<Diff>();
    declarations.visit::<ctxscope_core::report::HitRateFall>();
    declarations.visit::<ConfigFile>();
    declarations.visit::<FitReport>();
    declarations.visit::<Observation>();
    declarations.visit::<Obstacle>();
    declarations.visit::<Replay>();
    declarations.visit::<Slots>();
    declarations.visit::<SummaryRequest>();
    declarations.visit::<Thresholds>();
    declarations.visit::<TrimItem>();
    declarations.visit::<WindowOptions>();
    declarations.visit::<ctxscope_recall::Plan>();
    declarations.visit::<ctxscope_recall::Point>();
    declarations.visit::<ctxscope_recall::PolicyRecall>();
    declarations.visit::<ctxscope_recall::Run>();
    declarations.visit::<ctxscope_recall::Verdict>();
    let names: Vec<String> = Policy::presets().iter().map(|preset| json!(preset.name).to_string()).collect();
    let names = format!("export type PolicyName = {};\n", names.join(" | "));
    declarations.by_name.into_values().chain([names]).collect::<Vec<_>>().join("\n")
}

pub fn labels() -> String {
    let constant = |name: &str, pairs: Vec<(serde_json::Value, &str)>| {
        let fields: Map<_, _> = pairs
            .into_iter()
            .map(|(key, text)| (key.as_str().unwrap_or_default().into(), json!(text)))
            .collect();
        format!("export const {name} = {:#};\n", json!(fields))
    };
    let bases = [Basis::Billed, Basis::Exact, Basis::Estimated, Basis::Partial];
    constant("BUCKET_LABELS", Bucket::ALL.map(|bucket| (json!(bucket), bucket.label())).into())
        + &constant("CAUSE_LABELS", Cause::ALL.map(|cause| (json!(cause), cause.label())).into())
        + &constant(
            "EVIDENCE_LABELS",
            Evidence::ALL.map(|evidence| (json!(evidence), evidence.label())).into(),
        )
        + &constant(
            "OUTCOME_LABELS",
            ctxscope_recall::Outcome::ALL.map(|outcome| (json!(outcome), outcome.label())).into(),
        )
        + &constant("REMOVAL_LABELS", Removal::ALL.map(|removal| (json!(removal), removal.label())).into())
        + &constant("BASIS_MARKS", bases.map(|basis| (json!(basis), basis.mark())).into())
}
