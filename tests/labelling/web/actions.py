"""What a person does on the labelling screen."""


def seen(page):
    """Wait for an image, and return its path."""
    page.wait_for_function(
        "() => document.querySelector('#viewer:not([hidden]) img')?.naturalWidth"
    )
    return page.locator("#viewer img").get_attribute("alt")


def press(page, *keys):
    for key in keys:
        seen(page)
        page.keyboard.press(key)


def type_class(page, text):
    seen(page)
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def rename(page, old, new):
    page.locator("#rename").click()
    page.locator("#old-name").select_option(old)
    page.locator("#new-name").fill(new)
    page.keyboard.press("Enter")


def stop_clock(page):
    """Have the keys follow each other at once, however busy the machine is."""
    page.evaluate("void Object.defineProperty(Event.prototype, 'timeStamp', { value: 0 })")
