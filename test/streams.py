"""Cameras for tests: streams on loopback, and a USB bus in place of OpenCV's capture."""

import base64
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import av
import cv2
import numpy as np

PERIOD_S = 0.04
LOGIN = "admin:Zq1@x"


def numbered(number):
    """A frame that still shows its number, up to 255, after compression."""
    bits = np.unpackbits(np.uint8([number % 256])) * 255
    return cv2.resize(np.dstack([bits[None]] * 3), (160, 120), interpolation=cv2.INTER_NEAREST)


def number_of(image):
    return int(np.packbits(image[60, 10::20, 0] > 127)[0])


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        if self.path in self.server.down:
            return self.send_error(401)
        self.send_response(200)
        if content := self.server.files.get(self.path):
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return self.wfile.write(content)
        with suppress(OSError, av.FFmpegError):
            self._h264() if "h264" in self.path else self._motion_jpeg()

    def _frames(self):
        for number in count():
            if self.path in self.server.down or self.server.closing:
                return
            self.server.sent_s[self.path, number] = time.time()
            yield numbered(number)
            time.sleep(PERIOD_S)

    def _motion_jpeg(self):
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        for image in self._frames():
            jpeg = cv2.imencode(".jpg", image)[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            self.wfile.write(head + jpeg + b"\r\n")

    def _h264(self):
        self.end_headers()
        options = {"flush_packets": "1", "flvflags": "no_duration_filesize"}
        with av.open(self.wfile, "w", "flv", options) as container:
            tuning = {"tune": "zerolatency", "g": "10"}
            video = container.add_stream("libx264", 25, tuning, width=160, height=120)
            for image in self._frames():
                container.mux(video.encode(av.VideoFrame.from_ndarray(image, "bgr24")))

    def parse_request(self):
        """RTSP is HTTP in all but name."""
        self.is_rtsp = b" RTSP/1.0" in self.raw_requestline
        self.raw_requestline = self.raw_requestline.replace(b" RTSP/1.0", b" HTTP/1.1")
        parsed = super().parse_request()
        self.close_connection = not self.is_rtsp
        return parsed

    def _answer(self, *headers, body="", status="200 OK"):
        lines = [f"RTSP/1.0 {status}", f"CSeq: {self.headers['CSeq']}", "Session: 1", *headers]
        self.wfile.write("\r\n".join([*lines, f"Content-Length: {len(body)}", "", body]).encode())

    def do_OPTIONS(self):
        self._answer("Public: DESCRIBE, SETUP, PLAY")

    def do_DESCRIBE(self):
        if self.headers["Authorization"] != f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            return self._answer('WWW-Authenticate: Basic realm="c"', status="401 Unauthorized")
        media = ["m=video 0 RTP/AVP 96", "a=rtpmap:96 H264/90000", "a=control:*"]
        self._answer("Content-Type: application/sdp", body="\r\n".join(["v=0", *media, ""]))

    def do_SETUP(self):
        self._answer("Transport: RTP/AVP/TCP;unicast;interleaved=0-1")

    def do_PLAY(self):
        """H.264 with one NAL unit in each RTP packet; with B-frames if the path says so."""
        self._answer()
        self.path, self.close_connection = "/" + self.path.split("/")[3], True
        encoder, sequence = av.CodecContext.create("libx264", "w"), count()
        encoder.width, encoder.height, encoder.pix_fmt = 160, 120, "yuv420p"
        encoder.time_base = Fraction(1, 25)
        reordering = "bframes=2:b-adapt=0" if "bframes" in self.path else "bframes=0"
        encoder.options = {"tune": "zerolatency", "g": "10", "x264-params": reordering}
        with suppress(OSError):
            for number, image in enumerate(self._frames()):
                frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p")
                frame.pts = number
                for packet in encoder.encode(frame):
                    units = [u.rstrip(b"\0") for u in bytes(packet).split(b"\0\0\1")[1:]]
                    for index, unit in enumerate(units, 1):
                        kind = 96 | 128 * (index == len(units))
                        rtp = struct.pack(">BBHII", 128, kind, next(sequence), packet.pts * 3600, 1)
                        self.wfile.write(b"$\0" + struct.pack(">H", 12 + len(unit)) + rtp + unit)

    def log_message(self, *_):
        pass


@contextmanager
def stream_server():
    """Paths with h264 in them send that, and others Motion JPEG. Those in `down` hang up."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.rtsp_url = server.url.replace("http://", f"rtsp://{LOGIN}@")
        server.down, server.files, server.sent_s, server.closing = set(), {}, {}, False
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.closing = True
            server.shutdown()


class UsbBus:
    """Stands in for `cv2.VideoCapture` on devices, as its V4L2 backend behaves with UVC cameras.

    A device opens at 640×480 YUYV, takes the nearest mode to any request, and reserves its share
    of the bus only when it is first read. Files go to the real class.
    """

    BYTES_PER_S = 40e6
    SIZES = ((160, 120), (640, 480), (1280, 720))

    def __init__(self, formats=("YUYV", "MJPG")):
        self.formats, self.unplugged, self.reserved = formats, set(), {}
        self._real = cv2.VideoCapture

    def __call__(self, address, *arguments):
        if isinstance(address, str) and not address.startswith("/dev/video"):
            return self._real(address, *arguments)
        return _UsbCamera(self, int(str(address).removeprefix("/dev/video")))


class _UsbCamera:
    def __init__(self, bus, number):
        self.bus, self.number, self.frames = bus, number, 0
        self.format, self.size, self.fps, self.stamp_ms = "YUYV", (640, 480), 30, 0

    def isOpened(self):
        return self.number not in self.bus.unplugged

    def set(self, key, value):
        if key == cv2.CAP_PROP_FOURCC and (name := value.to_bytes(4, "little").decode()):
            self.format = name if name in self.bus.formats else self.format
        elif key == cv2.CAP_PROP_FRAME_WIDTH:
            self.size = min(self.bus.SIZES, key=lambda size: abs(size[0] - value))
        elif key == cv2.CAP_PROP_FPS:
            self.fps = min((5, 15, 30), key=lambda fps: abs(fps - value))

    def get(self, key):
        return {
            cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*self.format),
            cv2.CAP_PROP_FRAME_WIDTH: self.size[0],
            cv2.CAP_PROP_FRAME_HEIGHT: self.size[1],
            cv2.CAP_PROP_FPS: self.fps,
            cv2.CAP_PROP_POS_MSEC: self.stamp_ms,
        }[key]

    def grab(self):
        if self not in self.bus.reserved:
            needed = np.prod(self.size) * self.fps * (2 if self.format == "YUYV" else 0.3)
            if sum(self.bus.reserved.values()) + needed > self.bus.BYTES_PER_S:
                return False
            self.bus.reserved[self] = needed
        time.sleep(1 / self.fps)
        self.frames, self.stamp_ms = self.frames + 1, 1000 * time.monotonic()
        return self.isOpened()

    def retrieve(self):
        return True, cv2.resize(numbered(self.frames), self.size)

    def release(self):
        self.bus.reserved.pop(self, None)
