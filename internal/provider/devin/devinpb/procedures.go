// Package devinpb holds the messages and procedures of Devin's protocol.
package devinpb

//go:generate protoc --go_out=paths=source_relative:. devin.proto

// The procedures' paths.
const (
	GetUserJwt    = "/exa.auth_pb.AuthService/GetUserJwt"
	GetUserStatus = "/exa.seat_management_pb.SeatManagementService/GetUserStatus"
	GetCatalogue  = "/exa.api_server_pb.ApiServerService/GetCliModelConfigs"
	AssignModel   = "/exa.api_server_pb.ApiServerService/AssignModel"
	Chat          = "/exa.api_server_pb.ApiServerService/GetChatMessage"
)
