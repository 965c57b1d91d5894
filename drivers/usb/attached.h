/* Finding scopes among the USB devices. */
#pragma once

#include "capture.h"
#include "usb/device.h"

/* Claims the one scope of this driver, or with a `serial` that one. Close it also on failure. */
bool usb_open_scope(struct usb_device *usb, enum driver_kind driver, const char *serial,
                    struct error *error);

/* Appends a row for each, as capture_list_devices describes. */
void usb_list_scopes(json_t *list);
