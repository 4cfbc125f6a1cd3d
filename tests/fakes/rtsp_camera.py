"""GStreamer's own RTSP server at 127.0.0.1:PORT/row, for user `crew`: PORT PIPELINE PASSWORD"""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

port, launch, password = sys.argv[1:]
Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
factory, token = GstRtspServer.RTSPMediaFactory(), GstRtspServer.RTSPToken()
factory.set_launch(f"( {launch} name=pay0 )")
token.set_string("media.factory.role", "crew")
auth, permissions = GstRtspServer.RTSPAuth(), GstRtspServer.RTSPPermissions()
auth.add_basic(GstRtspServer.RTSPAuth.make_basic("crew", password), token)
for right in ("access", "construct"):
    permissions.add_permission_for_role("crew", f"media.factory.{right}", True)
factory.set_permissions(permissions)
server.set_auth(auth)
server.get_mount_points().add_factory("/row", factory)
server.attach(None)
GLib.MainLoop().run()
