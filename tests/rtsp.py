"""A real RTSP server on loopback, fed by ffmpeg."""

import signal
import socket
import subprocess
import time

from helpers import program

PASSWORD = "hunter2secret"
_CONFIGURATION = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [{transport}]
rtpAddress: 127.0.0.1:{rtp}
rtcpAddress: 127.0.0.1:{rtcp}
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {{user: car, pass: {password}, permissions: [{{action: publish}}, {{action: read}}]}}
paths: {{all_others: }}
"""


class RtspCamera:
    def __init__(self, folder, transport="tcp"):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self._port = probe.getsockname()[1]
        self.address = f"rtsp://car:{PASSWORD}@127.0.0.1:{self._port}/road"
        self._configuration = folder / "mediamtx.yml"
        rtp = self._port - self._port % 2  # RTP takes an even port, and RTCP the next
        self._configuration.write_text(
            _CONFIGURATION.format(port=self._port, password=PASSWORD, transport=transport, rtp=rtp, rtcp=rtp + 1)
        )
        self._transport = transport
        self._processes = []

    def start(self, picture):
        """Serve a still picture with sensor noise on it."""
        encoding = "-vf noise=alls=4:allf=t -c:v libx264 -preset ultrafast -tune zerolatency -g 15 -pix_fmt yuv420p"
        self.publish(["-re", "-loop", "1", "-framerate", "15", "-i", picture, *encoding.split()])

    def publish(self, ffmpeg_arguments):
        """Returns once the server listens. The stream appears a moment later."""
        self._spawn(program("mediamtx"), self._configuration)
        deadline = time.monotonic() + 20
        while not self._listens():
            assert time.monotonic() < deadline, "mediamtx did not start"
            time.sleep(0.05)
        self._spawn(
            program("ffmpeg"), *ffmpeg_arguments, "-f", "rtsp", "-rtsp_transport", self._transport, self.address
        )

    def pause(self):
        self._processes[0].send_signal(signal.SIGSTOP)

    def resume(self):
        self._processes[0].send_signal(signal.SIGCONT)

    def kill(self):
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def _spawn(self, *line):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self._processes.append(subprocess.Popen(list(map(str, line)), cwd=self._configuration.parent, **quiet))
