//! What the page's tables share.

use ctxscope_core::CallRef;
use yew::prelude::*;

use crate::state::{Action, Dispatch, on};

pub fn table(class: &'static str, caption: &str, columns: &[&str], rows: Html) -> Html {
    html! {
        <table {class}>
            <caption>{ caption }</caption>
            <thead><tr>{ for columns.iter().map(|name| html! { <th scope="col">{ *name }</th> }) }</tr></thead>
            <tbody>{ rows }</tbody>
        </table>
    }
}

pub fn link_to(call: &CallRef, dispatch: &Dispatch) -> Html {
    let (title, number, call) =
        (format!("Go to call {} of {}", call.number, call.thread), call.number, call.clone());
    html! { <button class="link" {title} onclick={on(dispatch, move || Action::GoTo(call.clone()))}>{ format!("call {number}") }</button> }
}
