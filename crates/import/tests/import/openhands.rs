use crate::check;

#[test]
fn a_list_of_events() {
    check::sample("OpenHands");
}
