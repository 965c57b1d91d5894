"""Stateful models of the scopes. Like the real ones, they keep old data for whoever asks."""

import hashlib
import re
import struct

import numpy as np
from support.target_model import power
from support.usb_bus import Stall, Unplugged, UsbModel


def u32(value):
    return struct.pack("<I", value)


class Scope(UsbModel):
    """`faults` names what goes wrong after the n-th arming. With no target it triggers itself."""

    def __init__(self, target=None, faults=None, serial="A1"):
        self.target, self.faults, self.fault = target, faults or {}, None
        self.arms = []  # the settings at each
        self.recorded = []  # for each trigger that met an armed scope: text, key and codes
        if target:
            target.trigger = self.trigger
        super().__init__(serial)

    def power_up(self):
        super().power_up()
        self.armed, self.codes, self.polls = False, None, 0
        self.overdue = []  # data that comes only with the next trace's

    def arm(self):
        self.arms.append(self.settings())
        self.armed, self.polls, self.fault = True, 0, self.faults.get(len(self.arms))
        if self.target:
            self.target.fault = self.fault
        if self.fault == "early":
            self.trigger(None, None)

    def poll(self):
        self.polls += 1
        if not self.target and self.polls == 2 and self.fault != "no_trigger":
            self.trigger(None, None)

    def take(self, fault):
        if self.fault != fault:
            return False
        self.fault = None
        return True

    def trigger(self, plaintext, key):
        if not self.armed:
            return
        offset, count = self.window()
        signal = power(plaintext, key, len(self.recorded), offset + count)[offset:]
        codes = np.rint(2**self.bits * (0.5 + signal / 32)).astype(int)
        if self.take("clip"):
            codes[1] = 2**self.bits - 1
        self.recorded.append((plaintext, key, codes))
        self.codes, self.armed = codes, False

    def send_trace(self, data):
        if self.take("unplug"):
            raise Unplugged
        self.halted, self.withholds = self.take("bulk_stall"), self.take("timeout")
        parts = self.overdue + ([data[:40], data[40:]] if self.take("short") else [data])
        self.overdue = parts if self.take("overdue") else []
        self.outbox.extend([] if self.overdue else parts)


class ChipWhisperer(Scope):
    vendor = 0x2B3E

    def __init__(self, target=None, *more, uses_uart=True, **named):
        super().__init__(target, *more, **named)
        self.uses_uart = bool(target) and uses_uart
        if self.uses_uart:
            target.send = self.queue_for_host

    def power_up(self):
        super().power_up()
        self.uart_in, self.uart_format, self.uart_on = b"", None, False
        self.reply, self.holds_reset = b"", False
        if self.target:
            self.target.power_up()

    def queue_for_host(self, data):
        self.uart_in = (self.uart_in + data)[:199]

    def drive_reset(self, held):
        if self.holds_reset and not held:
            self.target.reset()
        self.holds_reset = held

    def control_out(self, request_type, request, value, data):
        assert request_type == 0x41
        if request in (0x10, 0x11, 0x12, 0x13):
            size, self.address = struct.unpack_from("<II", data)
            assert (size >= 48) == (request < 0x12)
            self.access(request, size, data[8:])
        elif request == 0x1A:
            assert len(data) <= 58
            if self.uart_on and self.uses_uart and self.target_runs() and not self.holds_reset:
                self.target.receive(data, struct.unpack_from("<I", self.uart_format)[0])
        elif (request, value) == (0x1B, 0x10):
            assert data[4:] == b"\0\0\x08"
            self.uart_format = data
        elif (request, value) == (0x1B, 0x11):
            self.uart_on = True
        else:
            self.own_out(request, value, data)

    def access(self, request, size, data):
        if request == 0x10:
            self.send_trace(self.read(self.address, size))
        elif request == 0x12:
            self.reply = self.read(self.address, size)
        elif request == 0x13:
            assert len(data) == size
            self.write(self.address, data)

    def control_in(self, request_type, request, value, index, size):
        assert (request_type, index) == (0xC1, 0) and size <= 128
        if self.take("stall"):
            raise Stall
        if request == 0x17:
            return bytes(self.firmware)
        if request == 0x12:
            return self.reply
        if request == 0x1B:
            return u32(len(self.uart_in) if value == 0x14 else 0)
        if request == 0x1A:
            data, self.uart_in = self.uart_in[:size], self.uart_in[size:]
            return data.ljust(size, b"\xff")
        return bytes(size) if request in (0x22, 0x31) else self.own_in(request)


class Nano(ChipWhisperer):
    product, name, firmware, packet_size, bits = 0xACE0, "ChipWhisperer Nano", (0, 66, 0), 64, 8

    def power_up(self):
        super().power_up()
        self.values = {0x27: bytes(3), 0x28: bytes(5), 0x2A: u32(100000), 0x2C: bytes(8)}
        self.reset_is_output = False

    def settings(self):
        return {**self.values, "uart": self.uart_format}

    def target_runs(self):
        return self.values[0x27][0] != 0

    def window(self):
        assert self.values[0x28][0] and self.values[0x28][4]
        return 0, struct.unpack("<I", self.values[0x2A])[0]

    def read(self, address, size):
        codes = b"" if self.codes is None else bytes(self.codes.astype(np.uint8))
        return codes[:size].ljust(size, b"\x80")

    def own_out(self, request, value, data):
        if (request, value) == (0x29, 1):
            self.arm()
        elif request == 0x25:
            if data[0] & 0x40:
                self.reset_is_output = {1: True, 2: False}.get(value, self.reset_is_output)
                self.drive_reset(self.reset_is_output and value == 3)
        else:
            assert len(data) == len(self.values[request])
            self.values[request] = data

    def own_in(self, request):
        if request != 0x29:
            return self.values[request]
        self.poll()
        return bytes([not self.armed])


class Lite(ChipWhisperer):
    product, name, firmware, bits = 0xACE2, "ChipWhisperer Lite", (0, 65, 0), 10
    FIFO_BYTES = 32592

    def __init__(self, *more, configured=True, **named):
        super().__init__(*more, **named)
        self.configured, self.loads = configured, []

    def power_up(self):
        super().power_up()
        self.configured, self.loading, self.bus_locked = False, None, False
        self.reset_registers()

    def reset_registers(self):
        self.registers = {6: u32(0x102), 7: u32(96000000), 10: b"\x01\x40", 16: u32(24445)}
        self.registers |= {38: b"\x03", 39: b"\x20", 55: b"\x01\x02"}
        self.ratio, self.adc_locked, self.armed, self.busy_polls = None, False, False, 0

    def register(self, address, size):
        return self.registers.get(address, b"").ljust(size, b"\0")[:size]

    def settings(self):
        sizes = {0: 1, 1: 1, 15: 2, 16: 4, 17: 4, 26: 4, 38: 1, 39: 1, 55: 8}
        state = {address: self.register(address, size) for address, size in sizes.items()}
        clocks = {"adc": self.register(6, 1)[0] & 0x1F, "locked": self.adc_locked}
        return {**state, **clocks, "ratio": self.ratio, "uart": self.uart_format}

    def target_runs(self):
        has_clock = self.ratio and self.register(38, 1)[0] >> 5 == 2
        return has_clock and self.register(55, 2) == b"\x02\x01"

    def window(self):
        self.busy_polls = 2
        return tuple(struct.unpack("<I", self.register(at, 4))[0] for at in (26, 16))

    def fifo(self):
        """The trigger falls anywhere in a word, after some from before it."""
        if self.codes is None:
            return b"\xac"
        before = 3 + len(self.recorded) % 20
        codes = np.full(self.FIFO_BYTES // 4 * 3, 500)
        codes[before : before + len(self.codes)] = self.codes
        tags = np.where(np.arange(len(codes) // 3) < before // 3, 3, before % 3)
        words = codes[0::3] | codes[1::3] << 10 | codes[2::3] << 20 | tags << 30
        return (b"\0" if self.take("framing") else b"\xac") + words.astype(">u4").tobytes()

    def access(self, request, size, data):
        assert self.configured
        if self.bus_locked:
            raise Stall
        super().access(request, size, data)
        self.bus_locked = self.halted

    def read(self, address, size):
        data = bytearray(self.register(address, size))
        if address == 2:
            self.poll()
            self.busy_polls -= not self.armed
            data[0] = 0x0B if self.armed else 0x08 if self.busy_polls > 0 else 0x0A
            data[0] |= 0x80 if self.fault == "overflow" and not self.armed else 0
        elif address == 3:
            data = self.fifo()[:size].ljust(size, b"\0")
        elif address == 6:
            self.adc_locked &= not self.take("unlock")
            data[0] = data[0] & 0x1F | 0x80 | 0x40 * self.adc_locked | 0x20 * bool(self.ratio)
            data[3] = data[3] & ~2 | 2 * bool(self.ratio)
        elif address == 8 and self.ratio:
            factor = 1 if self.register(6, 1)[0] & 2 else 4
            data = u32(self.ratio[0] * factor * 2**23 // self.ratio[1])
        elif address == 18:
            data = u32(0 if self.codes is None else self.FIFO_BYTES)
        return bytes(data)

    def write(self, address, data):
        old = self.register(address, len(data))
        if address != 52:
            self.registers[address] = data + self.registers.get(address, b"")[len(data) :]
        if address == 1:
            self.write_settings(old[0], data[0])
        elif address == 6:
            if data[3] & 4 or data[3] & ~old[3] & 1:
                self.ratio = None if data[3] & 4 else (data[1] + 1, data[2] + 1)
                self.adc_locked = False
            if old[0] & ~data[0] & 0x10:
                self.adc_locked = bool(self.ratio)
        elif address == 55:
            assert data[4] == 0, "the glitch transistors would short the target"
            self.drive_reset(data[6] & 3 == 1)

    def write_settings(self, old, new):
        if new & 1:
            self.reset_registers()
        elif new & ~old & 8 and self.adc_locked:
            self.codes = None
            self.arm()
        elif not new & 8:
            assert self.busy_polls <= 0 or self.fault, "disarmed in the middle of a capture"
            self.armed = False

    def own_out(self, request, value, data):
        if (request, value) == (0x22, 0x11):
            self.bus_locked = False
        elif (request, value) == (0x16, 0xA0):
            assert len(data) == (4 if self.firmware >= (0, 52) else 0)
            self.configured = False
        elif (request, value) == (0x16, 0xA1):
            self.loading = b""
        elif (request, value) == (0x16, 0xA2):
            self.loads.append(hashlib.sha256(self.loading).hexdigest())
            self.loading = None
            self.reset_registers()
        else:
            assert (request, value) in ((0x31, 0), (0x22, 0x13))

    def own_in(self, request):
        assert request == 0x15
        return u32(self.configured)

    def bulk_out(self, data):
        if self.loading is not None:
            self.loading += data
            self.configured = b"\xaa\x99\x55\x66" in self.loading and data.endswith(b"\xff" * 32)


def bit_file(part=b"6slx9tqg144", size=70000):
    """In the form of a Xilinx .bit file, with a header as long as the vendor's."""
    texts = [b"d" * 55, part, b"2024/01/01", b"00:00:00"]
    head = bytes.fromhex("00090ff00ff00ff00ff0000001")
    for letter, text in zip(b"abcd", texts, strict=True):
        head += struct.pack(">BH", letter, len(text) + 1) + text + b"\0"
    body = b"\xff" * 16 + b"\xaa\x99\x55\x66" + np.random.default_rng(0).bytes(size)
    return head + struct.pack(">BI", ord("e"), len(body)) + body


class Unsupported(UsbModel):
    """It has no answer to any request, so that sending one fails the test."""

    vendor, name, bulk_in, bulk_out_address = 0x2B3E, "ChipWhisperer", 0x85, 0x06

    def __init__(self, product):
        super().__init__("H1")
        self.product = product


class Oscilloscope(Scope):
    """USBTMC, and SCPI in the manner of a Rigol DS1000Z, whose status lags behind its arming."""

    vendor, product, name, interface_class = 0x1AB1, 0x04CE, "DS1000Z Series", (0xFE, 3, 1)
    packet_size, bulk_in, bulk_out_address, kernel_driver = 64, 0x82, 0x03, "usbtmc"
    bits, most_per_transfer, volts_per_code = 8, 300, "7.8125e-04"
    SETTING = r":(RUN|STOP|CHAN\d:\w+|TIM:MAIN:\w+|ACQ:MDEP|TRIG:MODE|TRIG:EDG:\w+|WAV:\w+)"

    def power_up(self):
        super().power_up()
        self.values, self.errors, self.answer, self.tag, self.lag = {}, [], b"", 0, 0

    def settings(self):
        return dict(self.values)

    def window(self):
        return 0, int(self.values[":ACQ:MDEP"])

    def bulk_out(self, data):
        kind, tag, inverse, size, flags = struct.unpack_from("<BBBxIB", data)
        assert len(data) % 4 == 0 and tag not in (0, self.tag) and tag ^ inverse == 255
        self.tag = 0 if data[12:17] == b"*IDN?" else tag
        if kind == 1:
            assert flags == 1 and len(data) - 12 - size in range(4) and data[11 + size] == 10
            self.answer = self.obey(*data[12 : 11 + size].decode().partition(" ")[::2]) or b""
        elif self.answer:
            size = min(size, self.most_per_transfer)
            part, self.answer = self.answer[:size], self.answer[size:]
            head = struct.pack("<BBBxIBxxx", 2, tag, inverse, len(part), not self.answer)
            transfer = head + part + bytes(-len(part) % 4)
            if not part.startswith(b"#"):
                self.outbox.append(transfer)
            elif self.take("short"):
                self.outbox.append(transfer[:40])
            else:
                self.outbox.append(b"")
                self.send_trace(transfer[:128])
                self.outbox.extend([transfer[128:]] if transfer[128:] else [])

    def obey(self, command, value):
        answers = {"*IDN?": "RIGOL TECHNOLOGIES,DS1054Z,A1,00.04.04", "*OPC?": "1"}
        answers |= {":WAV:YINC?": self.volts_per_code, ":WAV:YREF?": "127", ":WAV:YOR?": "-3"}
        if command in answers:
            return answers[command].encode() + b"\n"
        if command == ":SYST:ERR?":
            return (self.errors.pop(0) if self.errors else b'0,"No error"') + b"\n"
        if command == ":TRIG:STAT?":
            return self.status()
        if command == ":WAV:DATA?":
            return self.block()
        if command == "*CLS":
            self.errors = []
        elif command == ":SING":
            self.armed, self.lag = False, 2
        elif re.fullmatch(self.SETTING, command):
            self.values[command] = value
        else:
            self.errors.append(b'-113,"Undefined header"')
        return None

    def status(self):
        if self.lag:
            self.lag -= 1
            if not self.lag:
                self.arm()
            return b"STOP\n"
        self.halted = self.take("stall")
        self.poll()
        return b"WAIT\n" if self.armed else b"STOP\n"

    def block(self):
        codes = self.codes[int(self.values[":WAV:STAR"]) - 1 : int(self.values[":WAV:STOP"])]
        is_word = self.values[":WAV:FORM"] == "WORD"
        data = ((codes - 128) * 256).astype(">i2") if is_word else codes.astype(np.uint8)
        data = data.tobytes()[: -1 if self.take("few_points") else None]
        return b"#9%09d" % len(data) + data + b"\n"

    def control_in(self, request_type, request, value, index, size):
        if request == 3:
            assert (request_type, index, size, value) == (0xA2, self.bulk_in, 2, self.tag)
            return bytes([1, value])
        if request == 4:
            assert (request_type, index, size) == (0xA2, self.bulk_in, 8)
            return bytes([2, 1] if self.outbox else [1, 0]) + bytes(6)
        assert (request_type, index, (request, size) in ((5, 1), (6, 2))) == (0xA1, 0, True)
        self.answer = b""
        return b"\1" if request == 5 else bytes([2, 1] if self.outbox else [1, 0])
