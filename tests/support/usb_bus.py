"""A USB bus of software models, behind the real libusb: umockdev hands us its usbfs calls."""

import collections
import errno
import os
import struct
import threading
import traceback
from pathlib import Path

import gi

gi.require_version("UMockdev", "1.0")
from gi.repository import UMockdev  # noqa: E402

URB = struct.Struct("<BBxxiIxxxxQii24x")
URB_STATUS, URB_BUFFER, URB_MOVED, CONTROL = 4, 16, 28, 2
SUBMIT, DISCARD, REAP, CLAIM, RELEASE, CLEAR_HALT, CAPABILITIES = 10, 11, 13, 15, 16, 21, 26
GET_DRIVER, DRIVER_CALL, DETACH_AND_CLAIM = 8, 18, 27
WHOLE_TRANSFERS = 0x04 | 0x08


class Stall(Exception):
    pass


class Unplugged(Exception):
    pass


class UsbModel:
    """It answers control_in, control_out and bulk_out, and queues its bulk data in `outbox`."""

    interface_class = (0xFF, 0xFF, 0)
    packet_size, bulk_in, bulk_out_address = 512, 0x81, 0x02
    kernel_driver = None
    seconds_away = 0.2  # after it is unplugged; None for good

    def __init__(self, serial):
        self.serial = serial
        self.power_up()

    def power_up(self):
        self.outbox = collections.deque()
        self.halted = False
        self.withholds = False  # until the host gives up on its read

    def descriptors(self):
        ids = (self.vendor, self.product, 0x100)
        device = struct.pack("<BBHBBBBHHHBBBB", 18, 1, 0x200, 0, 0, 0, 64, *ids, 1, 2, 3, 1)
        body = bytes([9, 4, 0, 0, 2, *self.interface_class, 0])
        for address in (self.bulk_in, self.bulk_out_address):
            body += struct.pack("<BBBBHB", 7, 5, address, 2, self.packet_size, 0)
        return device + struct.pack("<BBHBBBBB", 9, 2, 9 + len(body), 1, 1, 0, 0x80, 200) + body

    def string(self, index):
        text = ["\u0409", "Maker", self.name, self.serial][index].encode("utf-16-le")
        return bytes([2 + len(text), 3]) + text

    def read_bulk(self, size):
        """None while there is nothing to send."""
        if self.halted:
            raise Stall
        if self.withholds or not self.outbox:
            return None
        data = self.outbox.popleft()
        if len(data) > size:
            if size % self.packet_size:
                raise OSError(errno.EOVERFLOW, "a packet does not fit")
            self.outbox.appendleft(data[size:])
        return data[:size]


class Node(UMockdev.IoctlBase):
    """One device file, from when its device is plugged in until it is pulled."""

    def __init__(self, bus, model):
        super().__init__()
        self.bus, self.model, self.gone, self.owner = bus, model, False, None
        self.driver = model.kernel_driver
        self.finished, self.waiting = collections.defaultdict(collections.deque), {}

    def do_handle_ioctl(self, client):
        try:
            self.serve(client, client.get_request() & 0xFF, client.get_arg())
            client.complete(0, 0)
        except OSError as refusal:
            client.complete(-1, refusal.errno)
        except Exception:
            self.bus.complaints.append(traceback.format_exc())
            client.complete(-1, errno.EIO)
        return True

    def serve(self, client, call, argument):
        is_taken = self.owner is not None and self.owner.get_connected()
        if call == REAP:
            if not self.finished[client]:
                raise OSError(errno.EAGAIN, "")
            argument.resolve(0, 8).set_ptr(0, self.finished[client].popleft())
        elif self.gone:
            raise OSError(errno.ENODEV, "")
        elif call == SUBMIT:
            self.submit(client, argument.resolve(0, URB.size))
        elif call == DISCARD:
            if client not in self.waiting:
                raise OSError(errno.EINVAL, "")
            self.model.withholds = False
            self.finish(client, self.waiting.pop(client), -errno.ENOENT)
        elif call == CAPABILITIES:
            argument.resolve(0, 4).update(0, struct.pack("<I", WHOLE_TRANSFERS))
        elif call in (CLAIM, DETACH_AND_CLAIM):
            if (is_taken and self.owner != client) or (self.driver and call == CLAIM):
                raise OSError(errno.EBUSY, "")
            self.owner, self.driver = client, None
        elif call == RELEASE:
            self.owner = None
        elif call == GET_DRIVER:
            if not (is_taken or self.driver):
                raise OSError(errno.ENODATA, "")
            argument.resolve(0, 260).update(4, (self.driver or "usbfs").encode() + b"\0")
        elif call == DRIVER_CALL:
            self.driver = self.model.kernel_driver
        elif call == CLEAR_HALT:
            self.model.halted = False
        else:
            raise OSError(errno.ENOTTY, "")

    def finish(self, client, urb, status, moved=0):
        urb.update(URB_STATUS, struct.pack("<i", status))
        urb.update(URB_MOVED, struct.pack("<i", moved))
        self.finished[client].append(urb)

    def submit(self, client, urb):
        kind, endpoint, _, _, _, size, _ = URB.unpack(bytes(urb.retrieve()))
        try:
            moved = self.transfer(kind, endpoint, urb.resolve(URB_BUFFER, size), size)
        except Stall:
            self.finish(client, urb, -errno.EPIPE)
        except Unplugged:
            self.bus.unplug(self.model)
            self.finish(client, urb, -errno.ENODEV)
        except OSError as failure:
            self.finish(client, urb, -failure.errno)
        else:
            if moved is None:
                self.waiting[client] = urb
            else:
                self.finish(client, urb, 0, moved)

    def transfer(self, kind, endpoint, buffer, size):
        model, start = self.model, 0
        if kind == CONTROL:
            data = bytes(buffer.retrieve())
            request_type, request, value, index, length = struct.unpack_from("<BBHHH", data)
            if request_type < 0x80:
                model.control_out(request_type, request, value, data[8:])
                return length
            if (request_type, request) == (0x80, 6):
                reply = model.string(value & 0xFF)
            else:
                reply = model.control_in(request_type, request, value, index, length)
            reply, start = reply[:length], 8
        elif endpoint == model.bulk_in:
            reply = model.read_bulk(size)
        else:
            assert endpoint == model.bulk_out_address
            model.bulk_out(bytes(buffer.retrieve()))
            return size
        if reply:
            buffer.update(start, reply)
        return None if reply is None else len(reply)


class Bus:
    def __init__(self):
        self.testbed = UMockdev.Testbed.new()
        self.root = Path(self.testbed.get_root_dir())
        (self.root / "dev/bus/usb/001").mkdir(parents=True)
        self.nodes, self.timers, self.complaints = [], [], []
        options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        self.environment = {
            "LD_PRELOAD": "libumockdev-preload.so.0",
            "UMOCKDEV_DIR": str(self.root),
            "ASAN_OPTIONS": options,
        }

    def node_of(self, model):
        return next(node for node in reversed(self.nodes) if node.model is model)

    def plug(self, model):
        node = Node(self, model)
        self.nodes.append(node)
        address = len(self.nodes) + 1
        node.file, node.place = f"bus/usb/001/{address:03}", f"/devices/usb1/1-{address}"
        self.testbed.attach_ioctl(f"/dev/{node.file}", node)
        lines = [f"P: {node.place}", f"N: {node.file}", "E: SUBSYSTEM=usb", "E: DEVTYPE=usb_device"]
        lines += [
            f"E: DEVNAME=/dev/{node.file}",
            f"H: descriptors={model.descriptors().hex().upper()}",
        ]
        facts = {"busnum": 1, "devnum": address, "speed": 480, "bConfigurationValue": 1}
        lines += [f"A: {name}={value}\\n" for name, value in facts.items()]
        self.testbed.add_from_string("\n".join(lines) + "\n")
        return model

    def unplug(self, model):
        node = self.node_of(model)
        node.gone = True
        self.testbed.remove_device("/sys" + node.place)
        model.power_up()
        if model.seconds_away is not None:
            self.timers.append(threading.Timer(model.seconds_away, self.plug, [model]))
            self.timers[-1].start()

    def forbid(self, model):
        """Returns the command under which to run a program that may not open the device."""
        (self.root / "dev" / self.node_of(model).file).chmod(0o444)
        return ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def close(self):
        for timer in self.timers:
            timer.cancel()
            timer.join()
        for node in self.nodes:
            self.testbed.detach_ioctl(f"/dev/{node.file}")
        self.testbed = None
        assert not self.complaints, self.complaints[0]
