//! Controls whose state the browser keeps, and that must follow ours.

use web_sys::{HtmlDialogElement, HtmlSelectElement};
use yew::prelude::*;

#[derive(PartialEq, Properties)]
pub struct MenuProps {
    #[prop_or_default]
    pub class: &'static str,
    pub label: &'static str,
    pub options: Vec<String>,
    pub selected: usize,
    pub onchoose: Callback<usize>,
}

#[component]
pub fn Menu(MenuProps { class, label, options, selected, onchoose }: &MenuProps) -> Html {
    let (menu, selected) = (use_node_ref(), *selected);
    // After every render, since a choice that failed leaves `selected` as it was.
    use_effect({
        let menu = menu.clone();
        move || {
            menu.cast::<HtmlSelectElement>().iter().for_each(|menu| menu.set_selected_index(selected as i32))
        }
    });
    let onchange = onchoose
        .reform(|event: Event| event.target_unchecked_into::<HtmlSelectElement>().selected_index() as usize);
    html! {
        <select ref={menu} class={*class} aria-label={*label} {onchange}>
            { for options.iter().map(|option| html! { <option>{ option }</option> }) }
        </select>
    }
}

#[derive(PartialEq, Properties)]
pub struct DialogProps {
    pub title: String,
    /// Beside the title.
    pub aside: Html,
    pub onclose: Callback<Event>,
    pub children: Html,
}

/// A modal dialog. Whatever in it has the class `focus` is scrolled into view.
#[component]
pub fn Dialog(DialogProps { title, aside, onclose, children }: &DialogProps) -> Html {
    let dialog = use_node_ref();
    use_effect_with(dialog.clone(), |dialog| {
        let Some(dialog) = dialog.cast::<HtmlDialogElement>() else { return };
        let _ = dialog.show_modal();
        let marks = dialog.get_elements_by_class_name("focus");
        (0..marks.length()).filter_map(|index| marks.item(index)).for_each(|mark| mark.scroll_into_view());
        // That also scrolls a dialog that is taller than the screen.
        dialog.set_scroll_top(0);
    });
    let close = {
        let dialog = dialog.clone();
        move |_| dialog.cast::<HtmlDialogElement>().iter().for_each(HtmlDialogElement::close)
    };
    html! {
        <dialog ref={dialog} aria-labelledby="dialog-title" closedby="any" {onclose}>
            <div class="bar-row">
                <h2 id="dialog-title">{ title }</h2>
                { aside.clone() }
                <button onclick={close}>{ "Close" }</button>
            </div>
            { children.clone() }
        </dialog>
    }
}
