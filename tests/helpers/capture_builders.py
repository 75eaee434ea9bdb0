"""Builds small capture files from the format specifications, independently of the readers."""

import base64
import struct

import numpy as np


def mirror_subcarriers(low, high):
    """Return the subcarrier indices k with `low` <= abs(k) <= `high`, in ascending order."""
    return np.r_[-high : 1 - low, low : high + 1]


# The occupied subcarriers of each 802.11 channel format.
LEGACY = mirror_subcarriers(1, 26)
HT20 = mirror_subcarriers(1, 28)
HT40 = mirror_subcarriers(2, 58)
VHT80 = mirror_subcarriers(2, 122)


def pack_bits(fields):
    packed_value = shift = 0
    for value, width in fields:
        packed_value |= (int(value) & (1 << width) - 1) << shift
        shift += width
    return packed_value.to_bytes((shift + 7) // 8, "little")


def build_intel_record(csi, antenna_order=(0, 1, 2), agc=30, rssi=40, noise=-127, rate=0x100):
    """Encode an Intel 5300 record from `csi` of shape (subcarriers, chains, streams)."""
    _, chain_count, stream_count = csi.shape
    bit_fields = []
    for subcarrier in csi:
        bit_fields += [
            (0, 3),
            *((part, 8) for value in subcarrier.ravel() for part in (value.real, value.imag)),
        ]
    payload = pack_bits(bit_fields)
    antenna_selection = sum(antenna << 2 * chain for chain, antenna in enumerate(antenna_order))
    header = struct.pack(
        "<IHHBB3BbBBHH",
        1,
        1,
        0,
        chain_count,
        stream_count,
        *[rssi] * 3,
        noise,
        agc,
        antenna_selection,
        len(payload),
        rate,
    )
    return struct.pack(">HB", 21 + len(payload), 0xBB) + header + payload


def draw_csi(rng, *shape, max_value=60):
    return rng.integers(-max_value, max_value, shape) + 1j * rng.integers(
        -max_value, max_value, shape
    )


def build_nexmon_frame(
    payload, sequence=0, link=0, rssi=None, chip=0x65, source=1, trailer=b"", channel=48
):
    prefix = b"\x11" * 4 if rssi is None else struct.pack("<HbB", 0x1111, rssi, 8)
    header = (
        prefix
        + source.to_bytes(6, "big")
        + struct.pack("<4H", sequence, link, 0xD000 | channel, chip)
    )
    return b"\xff" * 6 + b"NEXMON\x08\x00\x45" + bytes(27) + header + payload + trailer


# The extension of nexmon_csi_gain: eight gains in each of six modes, the AGC gain and a zero word.
NEXMON_GAIN_HEADER = bytes(range(1, 49)) + struct.pack("<hh", 9, 0)


def encode_int16(csi):
    return np.stack([csi.real, csi.imag], axis=-1).astype("<i2").tobytes()


def build_pcap(frames, byte_order="<", snaplen=65535):
    records = (
        struct.pack(byte_order + "4I", 0, 0, len(frame[:snaplen]), len(frame)) + frame[:snaplen]
        for frame in frames
    )
    return struct.pack(byte_order + "IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1) + b"".join(records)


def build_pcapng(frames):
    def build_block(block_type, body):
        return (
            struct.pack("<II", block_type, len(body) + 12)
            + body
            + struct.pack("<I", len(body) + 12)
        )

    header_blocks = build_block(
        0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)
    ) + build_block(1, struct.pack("<HHI", 1, 0, 0))
    return header_blocks + b"".join(
        build_block(6, struct.pack("<5I", 0, 0, 0, len(frame), len(frame)) + frame)
        for frame in frames
    )


def encode_atheros_csi(csi):
    """Encode `csi` of shape (subcarriers, antennas, streams), antennas fastest as in read_csi.c."""
    values = csi.transpose(0, 2, 1).ravel()
    return pack_bits((part, 10) for value in values for part in (value.imag, value.real))


def build_atheros_record(csi, byte_order="<", rssi=40, centre_mhz=2437, source=None, frame=None):
    """Encode an Atheros record from `csi` of shape (subcarriers, antennas, streams)."""
    payload = encode_atheros_csi(csi)
    frame = frame or (bytes(4) if source is None else build_mac_header(source))
    status = (0, 0, 0, 0, *csi.shape, rssi, 0, 0, 0)
    header = struct.pack(byte_order + "QHH11BH", 1, len(payload), centre_mhz, *status, len(frame))
    return struct.pack(byte_order + "H", 25 + len(payload) + len(frame)) + header + payload + frame


def build_mac_header(source):
    return b"\x08\x01" + bytes(8) + source.to_bytes(6, "big") + bytes(8)


def build_control_frame(subtype, source=None):
    """Encode an 802.11 control frame. Without `source` it has only a receiver, like a CTS."""
    transmitter = b"" if source is None else source.to_bytes(6, "big")
    return bytes([subtype << 4 | 0x04]) + bytes(3) + b"\x02" * 6 + transmitter


def build_feitcsi_record(csi, rssi=-50, source=1, is_he=False):
    """Encode a FeitCSI record from `csi` of shape (antennas, streams, subcarriers).

    `rssi` is one value, or one for each of the two antennas.
    """
    header, values = bytearray(272), encode_int16(csi)
    struct.pack_into("<I", header, 0, len(values))
    struct.pack_into("<BB4xI4xII", header, 46, *csi.shape, *-np.broadcast_to(rssi, 2))
    header[68:74] = source.to_bytes(6, "big")
    struct.pack_into("<I", header, 92, 0x400 if is_he else 0x200)
    return bytes(header) + values


def pack_fields(fields, version):
    """Pack each (first version, struct code, value) of `fields` that exists in `version`."""
    return b"".join(
        struct.pack("<" + code, value) for first, code, value in fields if version >= first
    )


def build_picoscenes_basic_segment(version, rssi, noise):
    """Encode the fields of RXS-Parsing-Core's RxsBasicContentV1 to V6 in their order."""
    fields = [
        (1, "H", 0x2000),  # deviceType
        (1, "Q", 1),  # tstamp
        (4, "Q", 2),  # systemTime
        (1, "h", 2412),  # centerFreq
        (5, "h", 2412),  # centerFreq2
        (3, "h", 2412),  # controlFreq
        (3, "H", 20),  # cbw
        (1, "B", 1),  # packetFormat
        (1, "H", 20),  # pkt_cbw
        (1, "H", 800),  # guardInterval
        *4 * [(1, "B", 1)],  # mcs, numSTS, numESS, numRx
        *2 * [(2, "B", 1)],  # numUser, userIndex
    ]
    if version < 3:  # The RSSI is relative to the noise floor, which is -92 if not measured.
        rssi -= -92 if noise == -127 else noise
    # Each chain's RSSI differs from the total, so that reading the wrong field changes the result.
    levels = [noise, rssi, rssi + 4, rssi - 4, *[-128] * (6 if version >= 5 else 1)]
    return pack_fields(fields + [(1, "bf"[version >= 6], level) for level in levels], version)


def build_picoscenes_frame(
    csi,
    rssi=-50,
    source=1,
    centre_mhz=2412,
    version=4,
    device=0x2000,
    antenna_order=(0, 1, 2),
    *,
    basic_version=None,
    frame_version=1,
    noise=-90,
    mpdus=None,
    subcarrier_offset=0,
    packet_format=1,
):
    """Encode a PicoScenes frame from `csi` of shape (antennas, streams, subcarriers).

    For `device=0x5300`, the first axis holds receive chains. `version` is that of the CSI segment,
    and by default also that of the RxSBasic segment. `mpdus` defaults to a frame from `source`.
    """

    def build_segment(name, version, content):
        body = bytes([len(name) + 1]) + name + b"\0" + struct.pack("<H", version) + content
        return struct.pack("<I", len(body)) + body

    antenna_count, stream_count, subcarrier_count = csi.shape
    if device == 0x5300:
        values = build_intel_record(csi.transpose(2, 0, 1))[23:]
    elif device == 0x9300:
        values = encode_atheros_csi(csi.transpose(2, 0, 1))
    else:
        values = encode_int16(csi.imag + 1j * csi.real)
    antenna_selection = sum(antenna << 2 * chain for chain, antenna in enumerate(antenna_order))
    csi_fields = [
        (1, "H", device),
        (4, "B", 67),  # firmwareVersion
        (1, "b", packet_format),
        (1, "H", 40 if subcarrier_count == 114 else 20),
        (1, "Q", centre_mhz * 10**6),
        (5, "Q", centre_mhz * 10**6),  # carrierFreq2
        (5, "?", False),  # isMerged
        (1, "Q", 20 * 10**6),  # samplingRate
        (1, "I", 312_500),  # subcarrierBandwidth
        (1, "H", subcarrier_count),
        (1, "B", stream_count),
        (1, "B", antenna_count),
        (1, "B", 0),  # numESS
        (3, "H", 1),  # numCSI
        (1, "B", antenna_selection),
        (2, "h", subcarrier_offset),
        (1, "I", len(values)),
    ]
    basic_version = basic_version or min(version, 6)
    basic_segment = build_picoscenes_basic_segment(basic_version, rssi, noise)
    segments = [
        build_segment(b"RxSBasic", basic_version, basic_segment),
        build_segment(b"ExtraInfo", 1, bytes(9)),
        build_segment(b"CSI", version, pack_fields(csi_fields, version) + values),
    ]
    mpdus = [build_mac_header(source)] if mpdus is None else mpdus
    header_fields = [
        (1, "I", 0x20150315),
        (1, "H", frame_version),
        (1, "B", 3),
        (2, "H", len(mpdus)),
    ]
    body = pack_fields(header_fields, frame_version) + b"".join(segments)
    body += b"".join(pack_fields([(2, "I", len(mpdu))], frame_version) + mpdu for mpdu in mpdus)
    return struct.pack("<I", len(body)) + body


def build_esp_tool_row(values, declared_length=128):
    prefix = "CSI_DATA,AP,AA:BB:CC:00:00:01,-60,11,1,4,0,1,1,1,1,0,0,-97,2,6,0,25,0,154,0,0,2.6"
    return f"{prefix},{declared_length},[{' '.join(map(str, values))} ]\n"


ESP_CSI_HEADER = (
    "type,id,mac,rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,"
    "fec_coding,sgi,noise_floor,ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,"
    "rx_state,len,first_word,data\n"
)
ESP_C6_HEADER = (
    "type,seq,mac,rssi,rate,noise_floor,fft_gain,agc_gain,channel,local_timestamp,sig_len,"
    "rx_state,len,first_word,data\n"
)


def build_esp_csi_row(values, first_word=0, secondary_channel=0, source=1, channel=6, rssi=-60):
    radio_fields = f"{rssi},11,1,4,0,1,1,1,1,0,0,-97,2,{channel},{secondary_channel},25,0,154,0"
    prefix = f"CSI_DATA,7,aa:bb:cc:00:00:{source:02x},{radio_fields}"
    return f'{prefix},{len(values)},{first_word},"[{",".join(map(str, values))}]"\n'


def build_esp_c6_row(values, first_word=0):
    prefix = "CSI_DATA,7,aa:bb:cc:00:00:01,-52,11,-96,20,30,6,0,47,0"
    return f'{prefix},{len(values)},{first_word},"[{",".join(map(str, values))}]"\n'


def interleave_esp_values(bins):
    """Flatten complex `bins` in the ESP32 order: imaginary part, then real part."""
    return [int(part) for value in bins for part in (value.imag, value.real)]


def pack_esp_12_bit_values(csi):
    """Return the 106 signed bytes in which a C5 stores the 26 values of `csi`."""
    words = [component % 4096 for component in interleave_esp_values(csi)]
    return list(struct.unpack("106b", struct.pack("<52H2x", *words)))


def build_spectrum(bin_count, subcarriers, values=None, fft_order=False):
    """Return `bin_count` bins, zero outside `subcarriers`. By default subcarrier k is k + 40j."""
    spectrum = np.zeros(bin_count, complex)
    spectrum[subcarriers % bin_count if fft_order else subcarriers + bin_count // 2] = (
        subcarriers + 40j if values is None else values
    )
    return spectrum


def build_esp_radar_row(values):
    """Encode a row of the esp-radar example, which prints `values` in base64."""
    radio_fields = "-52,11,1,0,0,1,1,0,0,0,0,-96,0,6,2,0,0,47,0,0,0"
    text = base64.b64encode(np.array(values, np.int8).tobytes()).decode()
    return f"CSI_DATA,0,0,0,unknown,02:00:00:00:00:01,{radio_fields},{len(values)},0,{text}\n"
