#include "usb/attached.h"

#include <libusb.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define NEWAE_VENDOR 0x2b3e
#define USBTMC_SUBCLASS 3
#define NO_DRIVER (-1)
#define UDEV_RULES "70-tracemill.rules"

static const struct model {
    uint16_t product;
    int driver;
    const char *name;
} chipwhisperers[] = {
    {0xace0, DRIVER_NANO, "ChipWhisperer-Nano"},     {0xace2, DRIVER_LITE, "ChipWhisperer-Lite"},
    {0xace3, NO_DRIVER, "ChipWhisperer-Pro"},        {0xace5, NO_DRIVER, "ChipWhisperer-Husky"},
    {0xace6, NO_DRIVER, "ChipWhisperer-Husky Plus"},
};
static const struct model instrument = {0, DRIVER_SCPI, "USBTMC instrument"};

struct candidate {
    libusb_device *device;
    const struct model *model;
    struct usb_device usb; /* without the library */
    struct error obstacle;
};

static const struct model *chipwhisperer_of(const struct libusb_device_descriptor *descriptor)
{
    for (size_t i = 0; descriptor->idVendor == NEWAE_VENDOR && i < COUNT_OF(chipwhisperers); i++) {
        if (descriptor->idProduct == chipwhisperers[i].product)
            return &chipwhisperers[i];
    }
    return NULL;
}

static bool take_endpoints(struct usb_device *usb,
                           const struct libusb_interface_descriptor *setting)
{
    *usb = (struct usb_device){.interface = setting->bInterfaceNumber};
    for (size_t i = 0; i < setting->bNumEndpoints; i++) {
        const struct libusb_endpoint_descriptor *endpoint = &setting->endpoint[i];
        if ((endpoint->bmAttributes & LIBUSB_TRANSFER_TYPE_MASK) != LIBUSB_TRANSFER_TYPE_BULK)
            continue;
        if (endpoint->bEndpointAddress & LIBUSB_ENDPOINT_IN) {
            usb->bulk_in = endpoint->bEndpointAddress;
            usb->packet_size = endpoint->wMaxPacketSize;
        } else {
            usb->bulk_out = endpoint->bEndpointAddress;
        }
    }
    return usb->packet_size && usb->bulk_out;
}

/* From the descriptors alone, so that other devices are never opened. */
static bool recognise(struct candidate *candidate,
                      const struct libusb_device_descriptor *descriptor)
{
    const struct model *chipwhisperer = chipwhisperer_of(descriptor);
    struct libusb_config_descriptor *configuration;
    if (libusb_get_config_descriptor(candidate->device, 0, &configuration) != 0)
        return false;
    for (size_t i = 0; !candidate->model && i < configuration->bNumInterfaces; i++) {
        if (configuration->interface[i].num_altsetting < 1)
            continue;
        const struct libusb_interface_descriptor *setting = configuration->interface[i].altsetting;
        const bool is_usbtmc = setting->bInterfaceClass == LIBUSB_CLASS_APPLICATION &&
                               setting->bInterfaceSubClass == USBTMC_SUBCLASS;
        if ((chipwhisperer ? i == 0 : is_usbtmc) && take_endpoints(&candidate->usb, setting))
            candidate->model = chipwhisperer ? chipwhisperer : &instrument;
    }
    libusb_free_config_descriptor(configuration);
    return candidate->model != NULL;
}

static bool fail_to_use(struct candidate *candidate, int status)
{
    char node[64];
    snprintf(node, sizeof node, "/dev/bus/usb/%03u/%03u", libusb_get_bus_number(candidate->device),
             libusb_get_device_address(candidate->device));
    const char *name = candidate->usb.name;
    if (status == LIBUSB_ERROR_ACCESS)
        return fail_run(&candidate->obstacle,
                        "no permission to open the %s at %s; copy configs/" UDEV_RULES
                        " to /etc/udev/rules.d, join the group plugdev, and plug it in again",
                        name, node);
    if (status == LIBUSB_ERROR_BUSY)
        return fail_run(&candidate->obstacle,
                        "the %s at %s is busy; end the capture or close the notebook that has it",
                        name, node);
    return fail_run(&candidate->obstacle, "cannot use the %s at %s (%s); plug it in again", name,
                    node, libusb_strerror(status));
}

static void read_text(const struct usb_device *usb, uint8_t index, char text[USB_TEXT_SIZE])
{
    unsigned char read[USB_TEXT_SIZE] = "";
    if (index && libusb_get_string_descriptor_ascii(usb->handle, index, read, sizeof read - 1) > 0)
        memcpy(text, read, sizeof read);
}

/* Opens a scope and reads its names. False for any other device. */
static bool examine(struct candidate *candidate, libusb_device *device)
{
    *candidate = (struct candidate){.device = device};
    struct usb_device *usb = &candidate->usb;
    struct libusb_device_descriptor descriptor;
    if (libusb_get_device_descriptor(device, &descriptor) != 0 ||
        !recognise(candidate, &descriptor))
        return false;
    snprintf(usb->name, sizeof usb->name, "%s", candidate->model->name);
    const int status = libusb_open(device, &usb->handle);
    if (status == 0) {
        read_text(usb, descriptor.iSerialNumber, usb->serial);
        if (candidate->model == &instrument)
            read_text(usb, descriptor.iProduct, usb->name);
    } else {
        fail_to_use(candidate, status);
    }
    if (candidate->model->driver == NO_DRIVER)
        error_set(&candidate->obstacle, ERROR_FAILED, NULL,
                  "tracemill does not drive the %s; capture with the chipwhisperer package, then "
                  "import its project as input.path or with `tracemill convert`",
                  usb->name);
    return true;
}

static bool claim(struct candidate *candidate)
{
    if (candidate->obstacle.kind)
        return false;
    const int status = libusb_claim_interface(candidate->usb.handle, candidate->usb.interface);
    candidate->usb.is_claimed = status == 0;
    return status == 0 || fail_to_use(candidate, status);
}

static bool list_devices(libusb_context **library, libusb_device ***devices, struct error *error)
{
    int status = libusb_init(library);
    if (status != 0)
        *library = NULL;
    else
        status = (int)libusb_get_device_list(*library, devices);
    return status >= 0 ||
           fail_run(error, "USB is not available here (%s); in a container, pass /dev/bus/usb in",
                    libusb_strerror(status));
}

struct search {
    enum driver_kind driver;
    const char *serial;
    struct candidate chosen;
    size_t matches;
    char serials[1024];   /* of all this driver's scopes */
    struct error nearest; /* why a scope that may be the wanted one is of no use */
};

/* Takes over the candidate. */
static void consider(struct search *search, struct candidate *candidate)
{
    const struct usb_device *usb = &candidate->usb;
    const bool is_kind = candidate->model->driver == (int)search->driver;
    const bool may_match =
        !search->serial || !usb->handle || strcasecmp(search->serial, usb->serial) == 0;
    if (is_kind)
        text_append(search->serials, sizeof search->serials, "%s%s", *search->serials ? ", " : "",
                    usb->handle ? usb->serial : "one without permission");
    if (is_kind && may_match && (usb->handle || !search->serial) && search->matches++ == 0) {
        search->chosen = *candidate;
        return;
    }
    const bool is_other_chipwhisperer =
        !is_kind && search->driver != DRIVER_SCPI && candidate->model != &instrument;
    if (may_match && is_other_chipwhisperer && candidate->model->driver != NO_DRIVER)
        error_set(&candidate->obstacle, ERROR_FAILED, NULL,
                  "a %s is attached, though; for that, set capture.driver = %s", usb->name,
                  driver_names[candidate->model->driver]);
    if (may_match && (is_kind || (is_other_chipwhisperer && !search->nearest.kind)))
        search->nearest = candidate->obstacle;
    usb_close(&candidate->usb);
}

static bool fail_to_find(const struct search *search, struct error *error)
{
    const char *name = search->driver == DRIVER_SCPI
                           ? instrument.name
                           : chipwhisperers[search->driver == DRIVER_LITE].name;
    if (search->matches > 1)
        return fail_run(error, "more than one %s is attached; set capture.serial to one of %s",
                        name, search->serials);
    error_set(error, ERROR_FAILED, NULL, "found no %s%s%.100s; ", name,
              search->serial ? " with the serial number " : "",
              search->serial ? search->serial : "");
    if (search->nearest.kind)
        text_append(error->message, sizeof error->message, "%s", search->nearest.message);
    else if (*search->serials)
        text_append(error->message, sizeof error->message, "set capture.serial to one of %s",
                    search->serials);
    else
        text_append(error->message, sizeof error->message,
                    "plug it in, and see whether `tracemill devices` lists it");
    return false;
}

static bool claim_chosen(struct search *search, struct error *error)
{
    if (search->matches != 1)
        return fail_to_find(search, error);
    /* Linux has a driver of its own for USBTMC, which gets the instrument back afterwards. */
    if (search->chosen.usb.handle && search->driver == DRIVER_SCPI)
        libusb_set_auto_detach_kernel_driver(search->chosen.usb.handle, 1);
    if (claim(&search->chosen))
        return true;
    *error = search->chosen.obstacle;
    return false;
}

bool usb_open_scope(struct usb_device *usb, enum driver_kind driver, const char *serial,
                    struct error *error)
{
    libusb_device **devices = NULL;
    if (!list_devices(&usb->library, &devices, error))
        return false;
    struct search search = {.driver = driver, .serial = serial};
    struct candidate candidate;
    for (size_t i = 0; devices && devices[i]; i++) {
        if (examine(&candidate, devices[i]))
            consider(&search, &candidate);
    }
    const bool ok = claim_chosen(&search, error);
    search.chosen.usb.library = usb->library;
    *usb = search.chosen.usb;
    libusb_free_device_list(devices, 1);
    return ok;
}

static json_t *describe(const char *driver, const char *name, const char *serial,
                        const struct error *obstacle)
{
    return json_pack("{ss? so so sb so}", "driver", driver, "name", json_text(name), "serial",
                     json_text(*serial ? serial : NULL), "usable", !obstacle->kind, "reason",
                     json_text(obstacle->kind ? obstacle->message : NULL));
}

void usb_list_scopes(json_t *list)
{
    struct usb_device bus = {0};
    libusb_device **devices = NULL;
    struct candidate candidate;
    if (!list_devices(&bus.library, &devices, &candidate.obstacle))
        json_array_append_new(list, describe(NULL, "USB", "", &candidate.obstacle));
    for (size_t i = 0; devices && devices[i]; i++) {
        if (!examine(&candidate, devices[i]))
            continue;
        struct usb_device *usb = &candidate.usb;
        /* Only a claim shows whether another program has it. A kernel driver is left in peace. */
        if (usb->handle && libusb_kernel_driver_active(usb->handle, usb->interface) != 1)
            claim(&candidate);
        const int driver = candidate.model->driver;
        json_array_append_new(list, describe(driver == NO_DRIVER ? NULL : driver_names[driver],
                                             usb->name, usb->serial, &candidate.obstacle));
        usb_close(usb);
    }
    libusb_free_device_list(devices, 1);
    usb_close(&bus);
}
