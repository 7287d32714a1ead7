"""SipHash-2-4, written apart from libsodium's, and the trailer that uses it."""
import struct

MASK = 2**64 - 1


def siphash(key, message):
    constants = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    v = [half ^ constant for half, constant in zip(struct.unpack("<2Q", key) * 2, constants)]

    def rounds(count):
        for a, b, turn, swap in [(0, 1, 13, 32), (2, 3, 16, 0), (0, 3, 21, 0),
                                 (2, 1, 17, 32)] * count:
            v[a] = v[a] + v[b] & MASK
            v[b] = (v[b] << turn | v[b] >> 64 - turn) & MASK ^ v[a]
            v[a] = (v[a] << swap | v[a] >> 64 - swap) & MASK

    padded = message + bytes(7 - len(message) % 8) + bytes([len(message) % 256])
    for (word,) in struct.iter_unpack("<Q", padded):
        v[3] ^= word
        rounds(2)
        v[0] ^= word
    v[2] ^= 255
    rounds(4)
    return struct.pack("<Q", v[0] ^ v[1] ^ v[2] ^ v[3])


def signed(messages, key_file, padding=0):
    number, secret = key_file.read_text().split()
    head = messages + struct.pack("<II", int(number), padding)
    return head + siphash(bytes.fromhex(secret), head)
